#include "cli/command_table.h"

#include <string.h>

/* X(name) stands for `const struct command name_command`, which is defined beside its handler. */
// clang-format off
#define RUN_COMMANDS(X) \
    X(start) \
    X(stop) \
    X(restart) \
    X(reload) \
    X(delete) \
    X(scale) \
    X(serve) \
    X(runtime)

#define FILE_COMMANDS(X) \
    X(init) \
    X(check) \
    X(import) \
    X(export) \
    X(apply) \
    X(start_or_restart) \
    X(start_or_reload)

#define LOOK_COMMANDS(X) \
    X(list) \
    X(describe) \
    X(logs) \
    X(events) \
    X(monit) \
    X(metrics) \
    X(wait) \
    X(jlist) \
    X(prettylist) \
    X(pid) \
    X(id) \
    X(env)

#define MAINTAIN_COMMANDS(X) \
    X(send_signal) \
    X(send) \
    X(attach) \
    X(reset) \
    X(flush) \
    X(reload_logs)

#define DAEMON_COMMANDS(X) \
    X(save) \
    X(resurrect) \
    X(cleardump) \
    X(startup) \
    X(unstartup) \
    X(doctor) \
    X(update) \
    X(ping) \
    X(kill) \
    X(version) \
    X(help) \
    X(bridge) \
    X(complete)

#define DECLARE(name) extern const struct command name##_command;
#define POINT_TO(name) &name##_command,
#define LIST(commands) ((const struct command *const[]){commands(POINT_TO) NULL})

RUN_COMMANDS(DECLARE)
FILE_COMMANDS(DECLARE)
LOOK_COMMANDS(DECLARE)
MAINTAIN_COMMANDS(DECLARE)
DAEMON_COMMANDS(DECLARE)

const struct command_group command_groups[] = {
    {"Run apps", LIST(RUN_COMMANDS)},
    {"Config files", LIST(FILE_COMMANDS)},
    {"Look", LIST(LOOK_COMMANDS)},
    {"Maintain", LIST(MAINTAIN_COMMANDS)},
    {"The daemon and the machine", LIST(DAEMON_COMMANDS)},
    {0},
};
// clang-format on

const struct command *command_at(size_t index)
{
    for (const struct command_group *group = command_groups; group->title; group++)
        for (const struct command *const *command = group->commands; *command; command++)
            if (index-- == 0)
                return *command;
    return NULL;
}

void command_names(const struct command *command, struct strlist *names)
{
    strlist_add(names, command->name);
    for (const char *at = command->aliases; at && *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        strlist_add_owned(names, xstrndup(at, length));
        at += length;
    }
}

const struct command *command_find(const char *word)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        AUTO_STRLIST struct strlist names = {0};
        command_names(command, &names);
        if (strlist_contains(&names, word))
            break;
    }
    return command;
}
