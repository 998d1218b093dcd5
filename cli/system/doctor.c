#include "cli/system/doctor.h"

#include "cli/command.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    enum colour colour;
} verdicts[] = {
    [VERDICT_OK] = {"ok", COLOUR_GREEN},
    [VERDICT_WARNING] = {"warning", COLOUR_YELLOW},
    [VERDICT_PROBLEM] = {"problem", COLOUR_RED},
};

static const struct {
    const char *name;
    void (*run)(struct checkup *checkup);
    bool needs_daemon;
} checks[] = {
    {"versions", check_versions, true}, {"home", check_home, false},
    {"disk", check_disk, false},        {"descriptors", check_descriptors, true},
    {"inotify", check_inotify, false},  {"boot", check_boot, false},
    {"apps", check_apps, true},         {"children", check_children, true},
};

PRINTF_LIKE(3, 0)
static void put_in_last(struct checkup *checkup, const char *key, const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    size_t last = json_array_size(checkup->findings) - 1;
    json_put_str(json_array_get(checkup->findings, last), key, text);
}

void finding(struct checkup *checkup, enum verdict verdict, const char *format, ...)
{
    json_t *added = json_object();
    json_put_str(added, "check", checkup->check);
    json_put_str(added, "status", verdicts[verdict].name);
    json_array_append_new(checkup->findings, added);
    checkup->has_problem |= verdict == VERDICT_PROBLEM;
    va_list args;
    va_start(args, format);
    put_in_last(checkup, "text", format, args);
    va_end(args);
}

void cure(struct checkup *checkup, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_in_last(checkup, "cure", format, args);
    va_end(args);
}

static enum colour colour_of(const char *status)
{
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        if (strcmp(verdicts[i].name, status) == 0 && terminal_wants_colour(STDOUT_FILENO))
            return verdicts[i].colour;
    return COLOUR_NONE;
}

static void add_line(struct buf *out, const char *status, const char *label, const char *text)
{
    terminal_start_colour(out, colour_of(status));
    buf_printf(out, "%-8s", status);
    terminal_end_colour(out, colour_of(status));
    buf_printf(out, " %-12s ", label);
    terminal_add_text(out, text, strlen(text));
    buf_add_char(out, '\n');
}

static void print_findings(const json_t *findings)
{
    AUTO_BUF struct buf out = {0};
    size_t i;
    const json_t *found;
    json_array_foreach (findings, i, found) {
        add_line(&out, json_get_str(found, "status"), json_get_str(found, "check"),
                 json_get_str(found, "text"));
        if (json_get_str(found, "cure"))
            add_line(&out, "", "  cure:", json_get_str(found, "cure"));
    }
    output_data(&out);
}

static void report_daemon(struct checkup *checkup, const struct reply *reply)
{
    checkup->check = "daemon";
    if (reply->code == CLIENT_NO_DAEMON)
        finding(checkup, VERDICT_OK, "not running; `pm start` starts it");
    else if (reply->code)
        finding(checkup, VERDICT_PROBLEM, "%s", reply->error.text);
    else
        finding(checkup, VERDICT_OK, "answers, with pid %d",
                (int)json_get_int(checkup->daemon, "pid", 0));
    size_t i;
    const json_t *notice;
    json_array_foreach (json_object_get(checkup->daemon, "notices"), i, notice)
        finding(checkup, VERDICT_WARNING, "%s", json_string_value(notice));
}

static int run_doctor(struct invocation *call)
{
    struct checkup checkup = {.findings = json_array()};
    AUTO_REPLY struct reply reply = {0};
    struct client *client = client_open(&(struct client_options){.any_protocol = true}, &reply);
    if (client) {
        json_t *params = json_object();
        json_put_bool(params, "usage", false);
        json_put_bool(params, "detail", true);
        json_put_bool(params, "env", true);
        if (client_call(client, "list", params, &reply))
            checkup.instances = reply.result;
        checkup.daemon = client_daemon(client);
    }
    report_daemon(&checkup, &reply);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        checkup.check = checks[i].name;
        if (checkup.daemon || !checks[i].needs_daemon)
            checks[i].run(&checkup);
    }

    if (call->json)
        output_json(checkup.findings);
    else
        print_findings(checkup.findings);
    json_decref(checkup.findings);
    if (client)
        client_close(client);
    return checkup.has_problem ? EXIT_FAILED : EXIT_DONE;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "look for common troubles, and name their cures",
    .run = run_doctor,
    .local_only = true,
};
