/* jlist and prettylist. */
#include "cli/json_arena.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "cli/view/pm2_shape.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <string.h>

#define PACKAGE_FILE_LIMIT ((size_t)1024 * 1024)

/* That of the nearest package.json, or null. `known` holds the answer for each folder seen. */
static json_t *package_version(json_t *known, const char *folder)
{
    json_t *version = json_object_get(known, folder);
    if (version)
        return version;
    AUTO_FREE char *path = path_join(folder, "package.json"), *parent = path_parent(folder);
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    if (file_read(path, &text, PACKAGE_FILE_LIMIT)) {
        json_auto_t *package = json_read(buf_str(&text), text.length, &ignored);
        version = json_text(json_get_str(package, "version"));
    } else {
        version =
            text_equal(parent, folder) ? json_null() : json_incref(package_version(known, parent));
    }
    json_put(known, folder, version);
    return version;
}

static json_t *fetch_processes(const struct invocation *call)
{
    json_t *params = session_targets(call, 0);
    json_put_bool(params, "detail", true);
    json_put_bool(params, "env", true);
    json_auto_t *instances = session_call(call, "list", params), *versions = json_object();
    json_t *processes = instances ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(instances); i++) {
        const json_t *instance = json_array_get(instances, i), *version = NULL;
        const char *script = json_get_str(instance, "script");
        if (script && *script == '/' && !session_host(call)) {
            AUTO_FREE char *folder = path_parent(script);
            version = package_version(versions, folder);
        }
        json_array_append_new(processes, pm2_process(instance, json_string_value(version)));
    }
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
