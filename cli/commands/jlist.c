/* jlist and prettylist. */
#include "cli/json_arena.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "cli/versions.h"
#include "cli/view/pm2_shape.h"

/* Each comes as its changes from the one before. */
static void complete_environments(const json_t *instances)
{
    json_t *last = NULL, *value;
    const char *name;
    for (size_t i = 0; i < json_array_size(instances); i++) {
        json_t *instance = json_array_get(instances, i),
               *changes = json_object_get(instance, "env");
        if (!changes)
            continue;
        json_t *whole = last ? json_copy(last) : json_object();
        json_object_foreach (changes, name, value) {
            if (json_is_null(value))
                json_object_del(whole, name);
            else
                json_put(whole, name, json_incref(value));
        }
        json_put(instance, "env", whole);
        last = whole;
    }
}

static json_t *fetch_processes(const struct invocation *call)
{
    json_t *params = session_targets(call, 0);
    json_put_bool(params, "detail", true);
    json_put_bool(params, "env_changes", true);
    json_auto_t *instances = session_call(call, "list", params);
    complete_environments(instances);
    if (!session_host(call))
        versions_add(instances);
    json_t *processes = instances ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(instances); i++)
        json_array_append_new(processes, pm2_process(json_array_get(instances, i)));
    return processes;
}

static int print_processes(const struct invocation *call, bool as_json)
{
    json_arena_begin();
    json_auto_t *processes = fetch_processes(call);
    if (!processes)
        return EXIT_FAILED;
    if (as_json) {
        output_json(processes);
    } else {
        AUTO_BUF struct buf text = {0};
        pm2_inspect(&text, processes);
        output_data(&text);
    }
    return EXIT_DONE;
}

static int run_jlist(struct invocation *call)
{
    return print_processes(call, true);
}

static int run_prettylist(struct invocation *call)
{
    return print_processes(call, call->json);
}

const struct command jlist_command = {
    .name = "jlist",
    .usage = "[TARGET...]",
    .summary = "Print the list as JSON in PM2's shape, with environments",
    .run = run_jlist,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};

const struct command prettylist_command = {
    .name = "prettylist",
    .usage = "[TARGET...]",
    .summary = "Print the same, one field a line",
    .run = run_prettylist,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};
