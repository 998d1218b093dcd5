#include "daemon/supervise/model/launch_plan.h"

#include "src/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const char *const runtimes[] = {
    [RUNTIME_BINARY] = "binary",
    [RUNTIME_SCRIPT] = "script",
    [RUNTIME_NODE] = "node",
    [RUNTIME_BUN] = "bun",
};

static struct launch_plan *plans;

struct launch_plan *launch_plan_find(const char *hash)
{
    struct launch_plan *plan;
    HASH_FIND_STR(plans, hash, plan);
    if (plan)
        plan->references++;
    return plan;
}

void launch_plan_discard(struct launch_plan *made)
{
    launch_free(&made->launch);
    json_decref(made->file_variables);
    credentials_free(&made->credentials);
    *made = (struct launch_plan){0};
}

struct launch_plan *launch_plan_share(struct launch_plan *made)
{
    json_auto_t *saved = launch_plan_save(made);
    AUTO_BUF struct buf text = {0};
    json_write(&text, saved);
    snprintf(made->hash, sizeof made->hash, "%016" PRIx64, text_hash(text.data, text.length));
    struct launch_plan *plan = launch_plan_find(made->hash);
    if (plan) {
        launch_plan_discard(made);
        return plan;
    }
    plan = xmalloc(sizeof *plan);
    *plan = *made;
    *made = (struct launch_plan){0};
    plan->references = 1;
    HASH_ADD_STR(plans, hash, plan);
    return plan;
}

void launch_plan_drop(struct launch_plan *plan)
{
    if (!plan || --plan->references > 0)
        return;
    HASH_DEL(plans, plan);
    launch_plan_discard(plan);
    free(plan);
}

void launch_plan_assign(struct launch_plan **slot, struct launch_plan *plan)
{
    if (plan)
        plan->references++;
    launch_plan_drop(*slot);
    *slot = plan;
}

static json_t *save_credentials(const struct credentials *credentials)
{
    json_t *saved = json_object(), *groups = json_array();
    for (int i = 0; i < credentials->group_count; i++)
        json_array_append_new(groups, json_integer(credentials->groups[i]));
    json_put_bool(saved, "change", credentials->change);
    json_put_int(saved, "uid", credentials->uid);
    json_put_int(saved, "gid", credentials->gid);
    json_put(saved, "groups", groups);
    json_put_str(saved, "user", credentials->user);
    json_put_str(saved, "home", credentials->home);
    return saved;
}

json_t *launch_plan_save(const struct launch_plan *plan)
{
    const struct launch *launch = &plan->launch;
    json_t *saved = json_object();
    json_put_str(saved, "program", launch->program);
    json_put(saved, "argv", json_from_strlist(&launch->argv));
    json_put_str(saved, "folder", launch->folder);
    json_put_str(saved, "runtime", runtimes[launch->runtime]);
    json_put_bool(saved, "takes_channel", launch->takes_channel);
    json_put_bool(saved, "cluster", launch->cluster);
    json_put_bool(saved, "holds_ports", launch->holds_ports);
    json_put_str(saved, "setup", launch->setup);
    json_put_str(saved, "script", launch->script);
    json_put_str(saved, "interpreter", launch->interpreter);
    json_object_set(saved, "variables", launch->variables);
    json_object_set(saved, "file_variables", plan->file_variables);
    if (plan->credentials.group_count > 0)
        json_put(saved, "credentials", save_credentials(&plan->credentials));
    return saved;
}

static char *copy_member(const json_t *saved, const char *name)
{
    const char *text = json_get_str(saved, name);
    return text ? xstrdup(text) : NULL;
}

static struct credentials restore_credentials(const json_t *saved)
{
    const json_t *groups = json_object_get(saved, "groups");
    struct credentials credentials = {
        .change = json_get_bool(saved, "change", false),
        .uid = (uid_t)json_get_int(saved, "uid", geteuid()),
        .gid = (gid_t)json_get_int(saved, "gid", getegid()),
        .groups = groups ? xcalloc(json_array_size(groups), sizeof(gid_t)) : NULL,
        .group_count = (int)json_array_size(groups),
        .user = copy_member(saved, "user"),
        .home = copy_member(saved, "home"),
    };
    for (int i = 0; groups && i < credentials.group_count; i++)
        credentials.groups[i] = (gid_t)json_integer_value(json_array_get(groups, i));
    return credentials;
}

struct launch_plan *launch_plan_restore(const json_t *saved)
{
    if (!json_get_str(saved, "program"))
        return NULL;
    struct launch_plan made = {
        .launch = {.program = copy_member(saved, "program"),
                   .folder = copy_member(saved, "folder"),
                   .takes_channel = json_get_bool(saved, "takes_channel", false),
                   .cluster = json_get_bool(saved, "cluster", false),
                   .holds_ports = json_get_bool(saved, "holds_ports", false),
                   .setup = copy_member(saved, "setup"),
                   .variables = json_incref(json_object_get(saved, "variables")),
                   .script = copy_member(saved, "script"),
                   .interpreter = copy_member(saved, "interpreter")},
        .file_variables = json_incref(json_object_get(saved, "file_variables")),
        .credentials = restore_credentials(json_object_get(saved, "credentials")),
    };
    const json_t *argv = json_object_get(saved, "argv");
    for (size_t i = 0; i < json_array_size(argv); i++)
        strlist_add(&made.launch.argv, json_string_value(json_array_get(argv, i)));
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (text_equal(runtimes[i], json_get_str(saved, "runtime")))
            made.launch.runtime = (enum runtime)i;
    return launch_plan_share(&made);
}
