#include "cli/json_arena.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "cli/view/instance_table.h"

/* On one of several hosts a target may well match nothing. */
static bool add_host(json_t *instances, const struct invocation *call, const char *host)
{
    AUTO_REPLY struct reply reply = {0};
    struct client *client =
        client_open(&(struct client_options){.host = host, .start_daemon = true}, &reply);
    if (client) {
        json_t *params = json_object();
        if (call->args.count > 0)
            json_put(params, "targets", json_from_strlist(&call->args));
        json_put_str(params, "cwd", client_remote_folder(client));
        json_put_bool(params, "ignore_missing", true);
        client_call(client, "list", params, &reply);
        client_close(client);
    }
    if (reply.code != 0) {
        output_error("%s: %s", host, reply.error.text);
        return false;
    }
    for (size_t i = 0; i < json_array_size(reply.result); i++)
        json_put_str(json_array_get(reply.result, i), "host", host);
    json_array_extend(instances, reply.result);
    return true;
}

static void print(const struct invocation *call, const json_t *instances)
{
    if (call->json) {
        output_json(instances);
    } else if (flag_given(call, "mini-list")) {
        AUTO_BUF struct buf text = {0};
        instance_blocks_render(instances, &text);
        output_data(&text);
    } else {
        instance_table_print(instances);
    }
}

static int run_list(struct invocation *call)
{
    const char *order = flag_text(call, "sort");
    struct error error;
    if (order && !instances_sort(NULL, order, &error))
        return output_misuse("%s", error.text);
    json_arena_begin();
    bool several = call->hosts.count > 1, complete = true;
    json_auto_t *instances =
        several ? json_array() : session_call(call, "list", session_targets(call, 0));
    if (!instances)
        return EXIT_FAILED;
    for (size_t i = 0; several && i < call->hosts.count; i++)
        complete &= add_host(instances, call, call->hosts.items[i]);
    if (order)
        instances_sort(instances, order, &error);
    print(call, instances);
    if (complete && !call->json && json_array_size(instances) == 0)
        output_notice("there are no apps; start one with 'pm start'");
    return complete ? EXIT_DONE : EXIT_FAILED;
}

static const struct flag flags[] = {
    {"mini-list", 'm', NULL, "Print 'field : value' lines instead of a table"},
    {"sort", 0, "FIELD[:desc]", "Order by a column"},
    {0},
};

const struct command list_command = {
    .name = "list",
    .aliases = "ls l ps status",
    .usage = "[TARGET...]",
    .summary = "Show the apps and how they are doing",
    .run = run_list,
    .flags = flags,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
    .many_hosts = true,
};
