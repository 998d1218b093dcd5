/* Small things done to running apps: signals, input, counters and log files. */
#include "cli/change.h"
#include "cli/commands/follow.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/config/values.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int run_send_signal(struct invocation *call)
{
    int number;
    struct error error;
    if (!parse_signal(call->args.items[0], &number, &error))
        return output_misuse("%s", error.text);
    json_t *params = session_targets(call, 1);
    json_put_int(params, "signal", number);
    AUTO_FREE char *done = xasprintf("sent %s", signal_name(number));
    return change_act(call, "signal", params, done);
}

static json_t *send_params(const struct invocation *call, const char *data)
{
    json_t *params = json_pack("{s:[o], s:o}", "targets", json_text(call->args.items[0]), "data",
                               json_text(data));
    session_add_folder(call, params);
    return params;
}

static int run_send(struct invocation *call)
{
    AUTO_FREE char *line = xasprintf("%s\n", call->args.items[1]);
    return change_act(call, "send", send_params(call, line), NULL);
}

static int forward_input(const struct invocation *call)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    int code = EXIT_DONE;
    while (code == EXIT_DONE && getline(&line, &capacity, stdin) > 0)
        code = change_act(call, "send", send_params(call, line), NULL);
    return code;
}

static int run_attach(struct invocation *call)
{
    json_t *params = session_targets(call, 0);
    json_put_bool(params, "usage", false);
    json_auto_t *instances = session_call(call, "list", params);
    if (!instances)
        return EXIT_FAILED;
    pid_t follower = fork();
    if (follower < 0)
        return output_error("cannot follow the logs: %s", strerror(errno));
    if (follower == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        _exit(follow_logs(call, instances, true));
    }
    output_notice("attached; Ctrl-C or Ctrl-D detaches, and the app runs on");
    int code = forward_input(call);
    kill(follower, SIGTERM);
    waitpid(follower, NULL, 0);
    return code;
}

static int run_reset(struct invocation *call)
{
    return change_act(call, "reset", session_targets(call, 0), "reset the restart counters");
}

static int run_flush(struct invocation *call)
{
    return change_act(call, "flush", session_targets(call, 0), "emptied the logs");
}

static int run_reload_logs(struct invocation *call)
{
    return change_act(call, "reload_logs", NULL, "reopened the log files");
}

const struct command send_signal_command = {
    .name = "sendSignal",
    .aliases = "signal",
    .usage = "SIGNAL TARGET...",
    .summary = "Send a signal to the main processes",
    .run = run_send_signal,
    .min_args = 2,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};

const struct command send_command = {
    .name = "send",
    .usage = "TARGET LINE",
    .summary = "Write a line to an app's standard input",
    .run = run_send,
    .min_args = 2,
    .max_args = 2,
    .completes = COMPLETE_APPS,
};

const struct command attach_command = {
    .name = "attach",
    .usage = "TARGET",
    .summary = "Type to an app and see its output",
    .run = run_attach,
    .min_args = 1,
    .max_args = 1,
    .completes = COMPLETE_APPS,
};

const struct command reset_command = {
    .name = "reset",
    .usage = "TARGET...",
    .summary = "Zero the restart counters",
    .run = run_reset,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};

const struct command flush_command = {
    .name = "flush",
    .usage = "[TARGET...]",
    .summary = "Empty log files",
    .run = run_flush,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};

const struct command reload_logs_command = {
    .name = "reloadLogs",
    .summary = "Reopen log files, as logrotate needs",
    .run = run_reload_logs,
};
