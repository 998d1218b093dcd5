#include "daemon/control/targets.h"

#include "src/base/js_regex.h"
#include "src/base/text.h"
#include "src/os/path.h"

enum match {
    MATCH_NONE,
    MATCH_SOME,
    MATCH_BAD_PATTERN
};

/* While it is built, a selection is an object: true for a whole app, or an array of ids. */
static enum match pick_app(json_t *picked, const struct app *app)
{
    json_put(picked, app->name, json_true());
    return MATCH_SOME;
}

static enum match pick_id(json_t *picked, int64_t id)
{
    const struct instance *instance = id >= 0 && id <= INT32_MAX ? instance_by_id((int)id) : NULL;
    if (!instance)
        return MATCH_NONE;
    if (!json_object_get(picked, instance->app->name))
        json_put(picked, instance->app->name, json_array());
    json_array_append_new(json_object_get(picked, instance->app->name), json_integer(id));
    return MATCH_SOME;
}

static enum match pick_by_pattern(json_t *picked, const char *target)
{
    struct js_regex *regex = js_regex_compile(target + 1, strlen(target) - 2, false);
    if (!regex)
        return MATCH_BAD_PATTERN;
    enum match match = MATCH_NONE;
    FOR_EACH_APP (app)
        if (js_regex_matches(regex, app->name))
            match = pick_app(picked, app);
    js_regex_free(regex);
    return match;
}

static bool runs_script(const struct app *app, const char *path)
{
    const struct app_config *config = &app->release->config;
    if (!text_ends_with(config->script, path_name(path)))
        return false;
    AUTO_FREE char *script = path_join(config->cwd, config->script);
    return text_equal(script, path);
}

static enum match pick_by_text(json_t *picked, const char *target, const char *cwd)
{
    if (text_equal(target, "all")) {
        FOR_EACH_APP (app)
            pick_app(picked, app);
        return MATCH_SOME;
    }
    if (strlen(target) > 2 && target[0] == '/' && text_ends_with(target, "/"))
        return pick_by_pattern(picked, target);
    if (app_find(target))
        return pick_app(picked, app_find(target));

    enum match match = MATCH_NONE;
    AUTO_FREE char *path = path_join(cwd ? cwd : "/", target);
    FOR_EACH_APP (app)
        if (runs_script(app, path))
            match = pick_app(picked, app);
    if (match == MATCH_SOME)
        return match;
    FOR_EACH_APP (app)
        if (text_equal(app->release->config.namespace, target))
            match = pick_app(picked, app);
    int64_t id;
    return match == MATCH_NONE && text_to_int(target, &id) ? pick_id(picked, id) : match;
}

/* Returns 0 or an RPC code. */
static int pick_all(json_t *picked, const json_t *params, bool lenient, struct error *error)
{
    const json_t *names = json_object_get(params, "names");
    const json_t *targets = names ? names : json_object_get(params, "targets");
    if (!targets)
        pick_by_text(picked, "all", NULL);
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        const char *text = json_string_value(target);
        enum match match = !text    ? pick_id(picked, json_integer_value(target))
                           : !names ? pick_by_text(picked, text, json_get_str(params, "cwd"))
                           : app_find(text) ? pick_app(picked, app_find(text))
                                            : MATCH_NONE;
        if (match == MATCH_BAD_PATTERN) {
            fail(error, "%.300s is not a regular expression that pm can use", text);
            return RPC_INVALID_PARAMS;
        }
        if (match == MATCH_NONE && !lenient) {
            if (text)
                fail(error, "no app matches '%.300s'", text);
            else
                fail(error, "no instance has the id %lld", json_integer_value(target));
            return RPC_NO_MATCH;
        }
    }
    return 0;
}

json_t *targets_select(struct call *call, bool optional)
{
    const json_t *params = call->params;
    if (!optional && !json_object_get(params, "targets") && !json_object_get(params, "names")) {
        call_fail(call, RPC_INVALID_PARAMS, "\"targets\" is missing");
        return NULL;
    }
    struct error error;
    json_auto_t *picked = json_object();
    int code = pick_all(picked, params, json_get_bool(params, "ignore_missing", false), &error);
    if (code != 0) {
        call_fail(call, code, "%s", error.text);
        return NULL;
    }
    json_t *selection = json_array(), *ids;
    const char *name;
    json_object_foreach (picked, name, ids) {
        json_t *selected = json_array();
        json_array_append_new(selected, json_text(name));
        if (json_is_array(ids))
            json_array_append(selected, ids);
        json_array_append_new(selection, selected);
    }
    return selection;
}

static const char *selected_name(const json_t *selected)
{
    return json_string_value(json_array_get(selected, 0));
}

struct app *selected_app(const json_t *selected)
{
    return app_find(selected_name(selected));
}

struct app *selected_listed_app(const json_t *selected)
{
    return app_find_listed(selected_name(selected));
}

const struct intlist *selected_ids(const json_t *selected, struct intlist *ids)
{
    const json_t *listed = json_array_get(selected, 1);
    for (size_t i = 0; i < json_array_size(listed); i++)
        intlist_add(ids, (int)json_integer_value(json_array_get(listed, i)));
    intlist_sort(ids);
    return listed ? ids : NULL;
}

void selection_add_ids(const json_t *selection, struct intlist *ids)
{
    for (size_t i = 0; i < json_array_size(selection); i++) {
        const json_t *selected = json_array_get(selection, i);
        const struct app *app = selected_app(selected);
        AUTO_INTLIST struct intlist some = {0};
        bool whole = !selected_ids(selected, &some);
        if (!app)
            continue;
        FOR_EACH_INSTANCE (app, instance)
            if (instance_is_listed(instance) && (whole || intlist_contains(&some, instance->id)))
                intlist_add(ids, instance->id);
    }
    intlist_sort(ids);
}

bool targets_include(const json_t *params, const char *app_name, int id)
{
    if (!json_object_get(params, "targets") && !json_object_get(params, "names"))
        return true;
    struct error ignored;
    json_auto_t *picked = json_object();
    pick_all(picked, params, true, &ignored);
    const json_t *ids = json_object_get(picked, app_name);
    for (size_t i = 0; id >= 0 && i < json_array_size(ids); i++)
        if (json_integer_value(json_array_get(ids, i)) == id)
            return true;
    return json_is_true(ids) || (ids && id < 0);
}
