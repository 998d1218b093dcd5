#include "daemon/control/targets.h"

/* While it is built, a selection is an object: true for a whole app, or an array of ids. */
static void pick(json_t *picked, const struct target *target)
{
    if (target->kind == TARGET_ALL) {
        FOR_EACH_APP (app)
            json_put_bool(picked, app->name, true);
    } else if (target->kind == TARGET_NAME) {
        json_put_bool(picked, target->text, true);
    } else if (target->kind == TARGET_ID) {
        const char *name = instance_by_id(target->id)->app->name;
        if (!json_object_get(picked, name))
            json_put(picked, name, json_array());
        json_array_append_new(json_object_get(picked, name), json_integer(target->id));
    } else {
        for (size_t i = 0; i < json_array_size(target->apps); i++)
            json_put_bool(picked, json_string_value(json_array_get(target->apps, i)), true);
        /* Other spellings of the same path share the array, and need not go through it again. */
        json_array_clear(target->apps);
    }
}

bool targets_read(struct call *call, struct target_list *list)
{
    struct error error;
    int code = target_list_read(list, call->params, &error);
    if (code != 0)
        call_fail(call, code, "%s", error.text);
    return code == 0;
}

json_t *targets_select(struct call *call, bool optional)
{
    const json_t *params = call->params;
    if (!optional && !json_object_get(params, "targets") && !json_object_get(params, "names")) {
        call_fail(call, RPC_INVALID_PARAMS, "\"targets\" is missing");
        return NULL;
    }
    AUTO_TARGET_LIST struct target_list list = {0};
    if (!targets_read(call, &list))
        return NULL;
    json_auto_t *picked = json_object();
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].matches)
            pick(picked, &list.items[i]);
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
