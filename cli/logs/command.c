/* pm logs. It reads the files itself, so a slow reader costs the daemon nothing. */
#include "cli/filesystem.h"
#include "cli/logs/printer.h"
#include "cli/logs/remote.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/session.h"
#include "src/base/text.h"
#include "src/os/path.h"
#include "src/proto/protocol.h"

#include <poll.h>
#include <regex.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define DEFAULT_LINES 15

struct logs {
    const struct invocation *call;
    struct log_printer printer;
    struct log_follower *follower;
    json_t *started;  /* ids whose files may be new */
    json_t *greeting; /* of the connection that subscribed */
    const char *pattern;
    regex_t regex;
};

static bool contains_text(const void *context, const char *line, size_t size)
{
    const struct logs *logs = context;
    return memmem(line, size, logs->pattern, strlen(logs->pattern)) != NULL;
}

static bool matches_regex(const void *context, const char *line, size_t size)
{
    const struct logs *logs = context;
    return regexec(&logs->regex, line, 1, &(regmatch_t){0, (regoff_t)size}, REG_STARTEND) == 0;
}

static bool choose_filter(struct logs *logs, struct line_filter *filter)
{
    logs->pattern = flag_text(logs->call, "grep");
    if (!logs->pattern)
        return true;
    *filter = (struct line_filter){contains_text, logs};
    if (!strpbrk(logs->pattern, "\\^$.[|()*+?{"))
        return true;
    int problem = regcomp(&logs->regex, logs->pattern, REG_EXTENDED | REG_NOSUB);
    char cause[128];
    if (problem) {
        regerror(problem, &logs->regex, cause, sizeof cause);
        output_misuse("--grep: %s", cause);
        return false;
    }
    filter->accepts = matches_regex;
    return true;
}

static void choose_style(struct log_printer *printer, const struct invocation *call)
{
    const char *timestamp = flag_text(call, "timestamp");
    printer->timestamp = timestamp && !*timestamp ? "YYYY-MM-DD-HH:mm:ss" : timestamp;
    printer->highlight = flag_text(call, "highlight");
    if (call->json)
        printer->style = LOG_STYLE_JSON;
    else if (flag_given(call, "format"))
        printer->style = LOG_STYLE_KEYS;
    else if (flag_given(call, "raw"))
        printer->style = LOG_STYLE_RAW;
}

static void on_line(void *context, const struct log_origin *origin, const char *line, size_t size)
{
    log_printer_line(&((struct logs *)context)->printer, origin, line, size);
}

static void on_notice(void *context, const char *text)
{
    log_printer_flush(&((struct logs *)context)->printer);
    output_notice("%s", text);
}

static void on_event(void *context, const json_t *event)
{
    struct logs *logs = context;
    const char *kind = json_get_str(event, "event");
    if (text_equal(kind, "start"))
        json_array_append(logs->started, json_object_get(event, "id"));
    else if (text_equal(kind, "delete"))
        log_follower_note_deleted(logs->follower, json_get_str(event, "name"));
}

static bool logs_answer(const json_t *instance)
{
    static const char *const members[] = {"out_log", "error_log", "combined_log"};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const char *path = json_get_str(instance, members[i]);
        AUTO_FREE char *folder = path ? path_parent(path) : NULL;
        if (folder && !filesystem_answers(folder)) {
            output_notice("%s is left out: %s does not answer; is its filesystem hung?",
                          json_get_str(instance, "name"), folder);
            return false;
        }
    }
    return true;
}

/* Takes over `params`. */
static bool add_instances(struct logs *logs, json_t *params, struct reply *reply)
{
    json_put_bool(params, "detail", true);
    json_put_bool(params, "usage", false);
    if (!client_call(session_client(logs->call), "list", params, reply))
        return false;
    json_auto_t *readable = json_array();
    for (size_t i = 0; i < json_array_size(reply->result); i++)
        if (logs_answer(json_array_get(reply->result, i)))
            json_array_append(readable, json_array_get(reply->result, i));
    log_follower_add(logs->follower, readable);
    return true;
}

static json_t *lenient(json_t *params)
{
    json_put_bool(params, "ignore_missing", true);
    return params;
}

static void add_started(struct logs *logs)
{
    json_t *params = json_object();
    json_put(params, "targets", logs->started);
    logs->started = json_array();
    AUTO_REPLY struct reply reply = {0};
    add_instances(logs, lenient(params), &reply);
}

/* Subscribes before it lists, so that no instance falls between the two. */
static bool subscribe(struct logs *logs, struct reply *reply)
{
    struct client *client = session_client(logs->call);
    bool lost; /* the list that follows makes up for it */
    bool done = session_subscribe(lenient(session_targets(logs->call, 0)), reply, &lost);
    json_decref(logs->greeting);
    logs->greeting = json_incref((json_t *)client_daemon(client));
    return done;
}

/* Any call may have made a new connection, which has a new greeting and no subscription. */
static bool take_events(const struct logs *logs, struct client *client)
{
    return client_dispatch(client) && client_daemon(client) == logs->greeting;
}

static bool rejoin(struct logs *logs, struct reply *reply)
{
    AUTO_REPLY struct reply listed = {0};
    reply_free(reply);
    if (!subscribe(logs, reply))
        return false;
    add_instances(logs, lenient(session_targets(logs->call, 0)), &listed);
    return true;
}

static int follow(struct logs *logs)
{
    struct client *client = session_client(logs->call);
    AUTO_REPLY struct reply reply = {0};
    for (;;) {
        log_follower_dispatch(logs->follower);
        log_printer_flush(&logs->printer);
        if (!take_events(logs, client)) {
            if (!rejoin(logs, &reply))
                break;
            continue;
        }
        if (json_array_size(logs->started) > 0) {
            add_started(logs);
            continue;
        }
        struct pollfd watched[] = {{STDOUT_FILENO, 0, 0},
                                   {client_fd(client), POLLIN, 0},
                                   {log_follower_fd(logs->follower), POLLIN, 0}};
        if (poll(watched, COUNT_OF(watched), -1) > 0 && watched[0].revents)
            return EXIT_DONE;
    }
    if (reply.code != CLIENT_NO_DAEMON)
        return output_error("%s", reply.error.text);
    while (log_follower_dispatch(logs->follower))
        continue;
    on_notice(logs, "the daemon has ended");
    return EXIT_DONE;
}

static bool names_daemon(const struct invocation *call)
{
    return call->args.count == 1 &&
           (text_equal(call->args.items[0], "pm") || text_equal(call->args.items[0], "PM2"));
}

static int show(struct logs *logs, const struct log_follower_options *options)
{
    const struct invocation *call = logs->call;
    AUTO_REPLY struct reply subscribed = {0}, listed = {0};
    session_on_event(on_event, logs);
    if (!options->old_lines_only && !subscribe(logs, &subscribed))
        return output_error("%s", subscribed.error.text);
    if (call->args.count == 0 && logs->printer.style == LOG_STYLE_LABELLED && !options->skip_out &&
        !options->skip_error)
        log_follower_add_daemon(logs->follower);
    if (!add_instances(logs, session_targets(call, 0), &listed)) {
        if (listed.code != RPC_NO_MATCH || !names_daemon(call))
            return output_error("%s", listed.error.text);
        log_follower_add_daemon(logs->follower);
    }
    log_printer_flush(&logs->printer);
    if (options->old_lines_only)
        return EXIT_DONE;
    log_follower_dispatch(logs->follower);
    if (logs->printer.style == LOG_STYLE_LABELLED)
        on_notice(logs, "following; Ctrl-C ends this");
    return follow(logs);
}

/* Following holds two files an instance open. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int run_logs(struct invocation *call)
{
    if (session_host(call))
        return logs_run_remotely(call);
    struct logs logs = {.call = call, .printer.output_fd = STDOUT_FILENO};
    logs.printer.to_terminal = isatty(STDOUT_FILENO);
    logs.printer.colour = terminal_wants_colour(STDOUT_FILENO);
    if (flag_given(call, LOGS_REMOTE_FLAG) &&
        !logs_read_remote_call(call, &logs.printer.to_terminal, &logs.printer.colour))
        return output_misuse("--" LOGS_REMOTE_FLAG " is for pm's own use, with --host");
    choose_style(&logs.printer, call);

    struct log_follower_options options = {
        .skip_out = flag_given(call, "err") && !flag_given(call, "out"),
        .skip_error = flag_given(call, "out") && !flag_given(call, "err"),
        .old_lines_only = flag_given(call, "nostream"),
        .on_line = on_line,
        .on_notice = on_notice,
        .context = &logs,
    };
    bool for_a_program = call->json || flag_given(call, "format");
    options.lines = for_a_program && !options.old_lines_only ? 0 : DEFAULT_LINES;
    if (!flag_int(call, "lines", 0, &options.lines) || !choose_filter(&logs, &options.filter))
        return EXIT_MISUSE;

    /* The daemon, if it has to be started, must not inherit what follows. */
    int code = EXIT_FAILED;
    logs.started = json_array();
    logs.follower = log_follower_new(&options);
    if (session_client(call)) {
        signal(SIGPIPE, SIG_IGN);
        raise_descriptor_limit();
        code = show(&logs, &options);
    }
    log_follower_free(logs.follower);
    log_printer_free(&logs.printer);
    json_decref(logs.started);
    json_decref(logs.greeting);
    if (options.filter.accepts == matches_regex)
        regfree(&logs.regex);
    return code;
}

static const struct flag logs_flags[] = {
    {"lines", 0, "N", "How many old lines of each file to show (15)"},
    {"nostream", 0, NULL, "Show those and end, without following"},
    {"out", 0, NULL, "Only standard output"},
    {"err", 0, NULL, "Only standard error"},
    {"grep", 0, "REGEX", "Only the lines that match"},
    {"highlight", 0, "TEXT", "Mark this text"},
    {"timestamp", 0, "[FORMAT]", "Put the time before each new line"},
    {"raw", 0, NULL, "The lines as they are, with standard error on standard error"},
    {"format", 0, NULL, "Each line as key=value pairs"},
    {LOGS_REMOTE_FLAG, 0, NULL, NULL},
    {0},
};

const struct command logs_command = {
    .name = "logs",
    .aliases = "log",
    .usage = "[TARGET...]",
    .summary = "Show the end of the logs, and follow them",
    .run = run_logs,
    .flags = logs_flags,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};
