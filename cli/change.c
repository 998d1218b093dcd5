#include "cli/change.h"

#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/pm2_names.h"
#include "cli/session.h"
#include "cli/view/instance_table.h"
#include "cli/view/outcome.h"
#include "src/base/text.h"

#include <signal.h>
#include <unistd.h>

static void on_interrupt(int number)
{
    static const char text[] = "\r\033[Kpm: no longer waiting; the daemon carries on\n";
    UNUSED ssize_t written = write(STDERR_FILENO, text, sizeof text - 1);
    raise(number);
}

static bool call_with_progress(struct client *client, const char *method, json_t *params,
                               struct reply *reply)
{
    if (!params || output_is_silent() || !terminal_is_capable(STDERR_FILENO))
        return client_call(client, method, params, reply);
    json_put_bool(params, "progress", true);
    struct sigaction usual, explained = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, NULL, &usual);
    if (usual.sa_handler != SIG_IGN)
        sigaction(SIGINT, &explained, NULL);
    bool done = client_call(client, method, params, reply);
    sigaction(SIGINT, &usual, NULL);
    return done;
}

static void merge_outcome(struct change *change, const json_t *outcome)
{
    static const char *const lists[] = {"instances", "changes", "notices", "failures"};
    if (!change->outcome)
        change->outcome = json_object();
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!json_object_get(change->outcome, lists[i]))
            json_put(change->outcome, lists[i], json_array());
        json_array_extend(json_object_get(change->outcome, lists[i]),
                          json_object_get(outcome, lists[i]));
    }
}

/* Only a reload goes by batches, but PM2's scripts set this for any command. */
static void add_parallel(const struct invocation *call, const char *method, json_t *params)
{
    bool may_reload = text_equal(method, "reload") || text_equal(method, "apply") ||
                      text_equal(json_get_str(params, "existing"), "reload");
    const char *text = flag_given(call, "parallel") ? flag_text(call, "parallel")
                                                    : pm2_names_variable("PM2_CONCURRENT_ACTIONS");
    int64_t parallel;
    if (may_reload && text && text_to_int(text, &parallel) && parallel > 0)
        json_put_int(params, "parallel", parallel);
}

void change_call(struct change *change, const struct invocation *call, const char *method,
                 json_t *params)
{
    struct client *client = change->failed ? NULL : session_client(call);
    if (!client) {
        json_decref(params);
        change->failed = true;
        return;
    }
    if (flag_given(call, "no-wait"))
        json_put_bool(params, "wait", false);
    add_parallel(call, method, params);
    AUTO_REPLY struct reply reply = {0};
    change->failed = !call_with_progress(client, method, params, &reply);
    if (!change->failed || reply.result)
        merge_outcome(change, reply.result);
    if (change->failed && json_array_size(json_object_get(reply.result, "failures")) == 0)
        output_error("%s", reply.error.text);
}

/* The change is made whether or not this works, so it neither fails nor complains. */
static void show_table(const struct invocation *call)
{
    AUTO_REPLY struct reply reply = {0};
    if (client_call(session_client(call), "list", NULL, &reply))
        instance_table_print(reply.result);
}

int change_finish(struct change *change, const struct invocation *call)
{
    json_auto_t *outcome = change->outcome;
    if (outcome) {
        if (call->json)
            output_json(outcome);
        else if (change->itemized && !output_is_silent())
            outcome_print_changes(outcome);
        else if (!output_is_silent() && !change->failed)
            show_table(call);
        if (!call->json && !change->itemized)
            outcome_print_summary(outcome);
        outcome_print_troubles(outcome);
    }
    return change->failed ? EXIT_FAILED : EXIT_DONE;
}

int change_run(const struct invocation *call, const char *method, json_t *params)
{
    struct change change = {0};
    change_call(&change, call, method, params);
    return change_finish(&change, call);
}

int change_act(const struct invocation *call, const char *method, json_t *params, const char *done)
{
    struct change change = {0};
    change_call(&change, call, method, params);
    json_auto_t *outcome = change.outcome;
    if (call->json && outcome)
        output_json(outcome);
    else if (done && !change.failed)
        output_notice("%s", done);
    outcome_print_troubles(outcome);
    return change.failed ? EXIT_FAILED : EXIT_DONE;
}
