#include "daemon/supervise/process/command_line.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/proc/rlimits.h"
#include "daemon/supervise/process/variables.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "src/launch/agent.h"
#include "src/os/install.h"

#include <errno.h>
#include <unistd.h>

_Static_assert(END_COUNT + HELD_PORTS_MAX <= SPAWN_MAX_FDS,
               "a spawn must have room for held ports");

static void add_fd(struct command_line *command, int fd)
{
    command->spawn.fds[command->spawn.fd_count++] = fd;
}

static void build_relay(struct command_line *command, const struct instance *instance,
                        json_t *environment, int channel)
{
    strlist_add_owned(&command->argv, install_helper("pm-relay"));
    variables_to_list(environment, &command->envp);
    /* Another user must not be able to write to the daemon's log. */
    int errors = command->spawn.credentials->change ? FD_NULL : STDERR_FILENO;
    const int fds[] = {FD_NULL, FD_NULL, errors, channel, app_socket_fd(instance->app)};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        add_fd(command, fds[i]);
    command->spawn.program = command->argv.items[0];
}

static void add_arguments(struct command_line *command, const struct instance *instance)
{
    const struct launch *launch = &instance->process->plan->launch;
    if (instance_program(instance) == PROGRAM_SETUP) {
        command->spawn.program = "/bin/sh";
        strlist_add(&command->argv, "sh");
        strlist_add(&command->argv, "-c");
        strlist_add(&command->argv, launch->setup ? launch->setup : ":");
        return;
    }
    command->spawn.program = launch->program;
    if (launch->folder)
        command->spawn.folder = launch->folder;
    const char *agent = instance->process->worker ? "preload.cjs"
                        : launch->holds_ports     ? AGENT_FOR_PLAIN_APP
                                                  : NULL;
    for (size_t i = 0; i < launch->argv.count; i++) {
        strlist_add(&command->argv, launch->argv.items[i]);
        if (i == 0 && agent) {
            strlist_add(&command->argv, "--require");
            strlist_add_owned(&command->argv, install_helper(agent));
        }
    }
}

/* The socket must be descriptor 3, so the channel comes after it. */
static void add_sockets(struct command_line *command, const struct instance *instance, int channel)
{
    const struct app_config *config = &instance->process->release->config;
    if (config->socket_activation && config->listen &&
        instance_program(instance) != PROGRAM_SETUP) {
        add_fd(command, app_socket_fd(instance->app));
        strlist_add(&command->envp, "LISTEN_FDS=1");
        command->spawn.pid_variable = "LISTEN_PID";
    }
    if (channel >= 0) {
        strlist_add_owned(&command->envp, xasprintf("NODE_CHANNEL_FD=%d", command->spawn.fd_count));
        strlist_add(&command->envp, "NODE_CHANNEL_SERIALIZATION_MODE=json");
        add_fd(command, channel);
    }
    if (instance->process->cluster)
        strlist_add_owned(&command->envp,
                          xasprintf("NODE_UNIQUE_ID=%d", instance->app->last_worker_id));
    if (instance_runs_app(instance) && instance->process->plan->launch.holds_ports) {
        AUTO_FREE char *ports =
            held_ports_pass(instance, command->spawn.fds, &command->spawn.fd_count);
        strlist_add_owned(&command->envp, xasprintf("PM_HELD_PORTS=%s", ports));
        command->spawn.pid_variable = "PM_AGENT_PID";
    }
}

static void build_app(struct command_line *command, const struct instance *instance,
                      json_t *environment, const int childs[END_COUNT])
{
    const struct app_config *config = &instance->process->release->config;
    command->spawn.folder = config->cwd;
    command->spawn.umask = (int)config->umask;
    command->spawn.nice = (int)config->nice;
    command->spawn.limits = command->limits;
    command->spawn.limit_count = rlimits_read(config->rlimits, command->limits);
    add_arguments(command, instance);
    variables_add(environment, instance);
    variables_to_list(environment, &command->envp);
    for (int end = END_INPUT; end <= END_ERROR; end++)
        add_fd(command, childs[end]);
    add_sockets(command, instance, childs[END_CHANNEL]);
}

static bool hand_over_pipes(const struct credentials *owner, const int childs[END_COUNT])
{
    for (int end = END_INPUT; end <= END_ERROR; end++)
        if (childs[end] >= 0 && !credentials_give_pipe(owner, childs[end]))
            return false;
    return true;
}

bool command_line_build(struct command_line *command, const struct instance *instance,
                        json_t *environment, const int childs[END_COUNT], struct error *error)
{
    const struct process *process = instance->process;
    const struct credentials *credentials = &process->plan->credentials;
    *command = (struct command_line){
        .spawn = {.mark = process->tree.mark, .credentials = credentials, .umask = -1}};
    if (!hand_over_pipes(credentials, childs))
        return fail(error, "cannot give the app's user its pipes: %s", strerror(errno));
    command->spawn.own_cgroup = mark_matches(process->tree.mark, supervisor.token, MARK_APP);
    if (instance_program(instance) == PROGRAM_RELAY)
        build_relay(command, instance, environment, childs[END_CHANNEL]);
    else
        build_app(command, instance, environment, childs);
    command->spawn.argv = command->argv.items;
    command->spawn.envp = command->envp.items;
    return true;
}

void command_line_free(struct command_line *command)
{
    strlist_free(&command->argv);
    strlist_free(&command->envp);
}
