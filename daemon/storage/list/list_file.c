#include "daemon/storage/list/list_file.h"

#include "daemon/io/log/daemon_log.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct parsing {
    const struct records *records;
    json_t *apps;
    struct caller_env *last_caller; /* held, so that the next app need not parse it again */
    bool damaged;
};

void list_file_add_app(struct buf *out, enum record_file file, const char *name, struct app *app)
{
    if (!app || app_count(app) == 0) {
        record_begin(out, "app", name);
        record_end_as_gone(out);
        return;
    }
    json_auto_t *instances = json_array();
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance))
            json_array_append_new(instances, json_pack("[iib]", instance->id, instance->index,
                                                       instance->enabled || instance->dormant));
    records_add_caller(out, file, app->release->caller);
    record_begin(out, "app", name);
    member_json(out, "spec", app->release->spec);
    member_str(out, "env", app->release->caller->hash);
    member_json(out, "instances", instances);
    record_end(out);
}

uint64_t list_file_app_hash(const struct app *app)
{
    uint64_t hash = text_hash(&app->release->serial, sizeof app->release->serial);
    FOR_EACH_INSTANCE (app, instance) {
        const int stored[] = {instance->id, instance->index,
                              instance->enabled || instance->dormant};
        hash += instance_counts(instance) ? text_hash(stored, sizeof stored) : 0;
    }
    return hash;
}

size_t list_file_add_all(struct buf *out, enum record_file file)
{
    size_t count = 0;
    records_begin_file(out, file);
    FOR_EACH_APP (app) {
        if (app_count(app) > 0) {
            list_file_add_app(out, file, app->name, app);
            count++;
        }
    }
    records_commit(out);
    return count;
}

static bool are_instances(const json_t *instances)
{
    for (size_t i = 0; i < json_array_size(instances); i++) {
        json_int_t id, index;
        int enabled;
        if (json_unpack(json_array_get(instances, i), "[IIb]", &id, &index, &enabled) < 0 ||
            id < 0 || id > INT32_MAX / 2 || index < 0 || index >= APP_INSTANCES_MAX)
            return false;
    }
    return json_array_size(instances) > 0 && json_array_size(instances) <= APP_INSTANCES_MAX;
}

static void parse_app(void *data, UNUSED const char *name, json_t *record)
{
    struct parsing *parsing = data;
    AUTO_STRLIST struct strlist errors = {0}, warnings = {0};
    json_t *written = json_object_get(record, "spec"),
           *instances = json_object_get(record, "instances");
    json_auto_t *spec =
        json_is_object(written) ? spec_normalize(written, "/", &errors, &warnings) : NULL;
    struct caller_env *caller = records_find_caller(parsing->records, record);
    caller_env_drop(parsing->last_caller);
    parsing->last_caller = caller;
    if (spec && caller && are_instances(instances))
        json_array_append_new(parsing->apps, json_pack("{s:O,s:O,s:O}", "spec", spec, "env",
                                                       caller->variables, "instances", instances));
    else
        parsing->damaged = true;
}

json_t *list_file_parse(const struct buf *text, struct error *problem)
{
    struct records records;
    struct parsing parsing = {.records = &records, .apps = json_array()};
    problem->text[0] = '\0';
    if (!records_read(&records, text, RECORDS_LIST, true, problem))
        return parsing.apps;
    records_visit(&records, "app", parse_app, &parsing);
    caller_env_drop(parsing.last_caller);
    records_free(&records);
    if (parsing.damaged || records.damaged)
        fail(problem, "part of it is damaged or unfinished");
    return parsing.apps;
}

json_t *list_file_take(const char *path, const struct buf *text, int cause, struct error *notice)
{
    notice->text[0] = '\0';
    if (cause == ENOENT)
        return NULL;
    json_t *apps = list_file_parse(text, notice);
    if (cause != 0)
        fail(notice, "%s", strerror(cause));
    if (!notice->text[0])
        return apps;

    AUTO_FREE char *aside = xasprintf("%s.damaged-%" PRId64, path, clock_wall_ms());
    if (renameat2(AT_FDCWD, path, AT_FDCWD, aside, RENAME_NOREPLACE) == 0)
        fail(
            notice,
            "%s could not be read in full: %s. %zu apps were recovered, and the file is kept as %s",
            path, notice->text, json_array_size(apps), aside);
    else
        fail(notice, "%s could not be read in full: %s. Nor could it be set aside: %s", path,
             notice->text, strerror(errno));
    daemon_log("%s", notice->text);
    return apps;
}
