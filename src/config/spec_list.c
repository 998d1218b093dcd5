#include "src/config/spec_list.h"

#include "src/base/text.h"
#include "src/config/app_config.h"

enum visit {
    UNVISITED,
    ON_PATH,
    FINISHED
};

struct node {
    const char *name;
    const json_t *needs;
    size_t next_need;
    struct node *needed_by;
    enum visit visit;
};

/* `last` needs `first`, which led to it. */
static char *describe_cycle(const struct node *first, const struct node *last)
{
    AUTO_STRLIST struct strlist backwards = {0};
    for (const struct node *at = last; at != first; at = at->needed_by)
        strlist_add(&backwards, at->name);
    struct buf text = {0};
    buf_printf(&text, "app \"%s\": depends_on: a cycle: %s", first->name, first->name);
    for (size_t i = backwards.count; i-- > 0;)
        buf_printf(&text, " -> %s", backwards.items[i]);
    buf_printf(&text, " -> %s", first->name);
    return buf_take(&text);
}

/* Depth first, without recursion: a chain may be thousands of apps long. */
static char *find_cycle(struct node *at, struct node *nodes, const json_t *index_of)
{
    while (at && at->visit != FINISHED) {
        at->visit = ON_PATH;
        const char *need = json_string_value(json_array_get(at->needs, at->next_need++));
        if (!need) {
            at->visit = FINISHED;
            at = at->needed_by;
            continue;
        }
        int64_t index = json_get_int(index_of, need, -1);
        if (index < 0 || nodes[index].visit == FINISHED)
            continue;
        if (nodes[index].visit == ON_PATH)
            return describe_cycle(&nodes[index], at);
        nodes[index].needed_by = at;
        at = &nodes[index];
    }
    return NULL;
}

bool spec_list_check(const json_t *specs, struct strlist *errors)
{
    size_t count = json_array_size(specs), earlier_errors = errors->count;
    AUTO_FREE struct node *nodes = xcalloc(count + 1, sizeof *nodes);
    json_auto_t *index_of = json_object();
    for (size_t i = 0; i < count; i++) {
        const json_t *spec = json_array_get(specs, i);
        nodes[i].name = json_get_str(spec, "name");
        nodes[i].needs = json_object_get(spec, "depends_on");
        if (json_object_get(index_of, nodes[i].name))
            strlist_add_owned(
                errors, xasprintf("app \"%s\": name: two apps have it; give each a name of its own",
                                  nodes[i].name));
        json_put_int(index_of, nodes[i].name, (int64_t)i);
    }
    for (size_t i = 0; i < count && errors->count == earlier_errors; i++) {
        char *cycle = find_cycle(&nodes[i], nodes, index_of);
        if (cycle)
            strlist_add_owned(errors, cycle);
    }
    return errors->count == earlier_errors;
}

/* Sentences about an app that has no name yet get its place in the file. */
static void label_from(size_t first, struct strlist *sentences, const char *label, size_t place)
{
    for (size_t i = first; i < sentences->count; i++) {
        AUTO_FREE char *text = sentences->items[i];
        sentences->items[i] = text_starts_with(text, "app \"")
                                  ? xasprintf("%s: %s", label, text)
                                  : xasprintf("%s: app number %zu: %s", label, place, text);
    }
}

json_t *spec_list_normalize(const char *label, const json_t *apps, const char *folder,
                            struct strlist *errors, struct strlist *warnings)
{
    size_t earlier_errors = errors->count;
    json_auto_t *specs = json_array();
    if (json_array_size(apps) > APP_INSTANCES_MAX) {
        strlist_add_owned(errors,
                          xasprintf("%s: over the limit of %d apps", label, APP_INSTANCES_MAX));
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(apps); i++) {
        size_t first_error = errors->count, first_warning = warnings->count;
        json_t *spec = spec_normalize(json_array_get(apps, i), folder, errors, warnings);
        if (spec)
            json_array_append_new(specs, spec);
        label_from(first_error, errors, label, i + 1);
        label_from(first_warning, warnings, label, i + 1);
    }
    size_t first_error = errors->count;
    spec_list_check(specs, errors);
    label_from(first_error, errors, label, 0);
    return errors->count == earlier_errors ? json_incref(specs) : NULL;
}

json_t *spec_list_names(const json_t *specs)
{
    json_t *names = json_object();
    for (size_t i = 0; i < json_array_size(specs); i++)
        json_put(names, json_get_str(json_array_get(specs, i), "name"), json_true());
    return names;
}
