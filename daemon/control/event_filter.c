#include "daemon/control/event_filter.h"

#include "daemon/supervise/model/model.h"

struct event_filter {
    bool all;
    json_t *names, *scripts, *namespaces; /* sets */
    struct intlist ids;
    size_t pattern_count;
    struct js_regex *patterns[TARGET_PATTERNS_MAX];
};

static bool may_be(const struct target *target, enum target_kind kind)
{
    return target->kind == kind || target->kind == TARGET_UNKNOWN;
}

struct event_filter *event_filter_new(struct target_list *list)
{
    struct event_filter *filter = xmalloc(sizeof *filter);
    *filter = (struct event_filter){
        .names = json_object(), .scripts = json_object(), .namespaces = json_object()};
    for (struct target *target = list->items; target < list->items + list->count; target++) {
        filter->all |= target->kind == TARGET_ALL;
        if (may_be(target, TARGET_NAME))
            json_put_bool(filter->names, target->text, true);
        if (may_be(target, TARGET_SCRIPT))
            json_put_bool(filter->scripts, target->path, true);
        if (may_be(target, TARGET_NAMESPACE))
            json_put_bool(filter->namespaces, target->text, true);
        if (may_be(target, TARGET_ID) && target->id >= 0)
            intlist_add(&filter->ids, target->id);
        if (target->pattern)
            filter->patterns[filter->pattern_count++] = target->pattern;
        target->pattern = NULL;
    }
    intlist_sort(&filter->ids);
    return filter;
}

/* What happens to an app as a whole concerns each of its instances. */
static bool passes_by_id(const struct event_filter *filter, const struct event_source *source)
{
    if (source->id >= 0)
        return intlist_contains(&filter->ids, source->id);
    const struct app *app = filter->ids.count > 0 ? app_find(source->name) : NULL;
    if (app)
        FOR_EACH_INSTANCE (app, instance)
            if (intlist_contains(&filter->ids, instance->id))
                return true;
    return false;
}

bool event_filter_passes(const struct event_filter *filter, const struct event_source *source)
{
    if (filter->all || json_object_get(filter->names, source->name) ||
        json_object_get(filter->scripts, source->script) ||
        json_object_get(filter->namespaces, source->namespace) || passes_by_id(filter, source))
        return true;
    for (size_t i = 0; i < filter->pattern_count; i++)
        if (js_regex_matches(filter->patterns[i], source->name))
            return true;
    return false;
}

void event_filter_free(struct event_filter *filter)
{
    for (size_t i = 0; i < filter->pattern_count; i++)
        js_regex_free(filter->patterns[i]);
    json_decref(filter->names);
    json_decref(filter->scripts);
    json_decref(filter->namespaces);
    intlist_free(&filter->ids);
    free(filter);
}
