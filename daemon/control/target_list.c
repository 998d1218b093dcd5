#include "daemon/control/target_list.h"

#include "daemon/supervise/model/model.h"
#include "src/base/text.h"
#include "src/os/path.h"
#include "src/proto/protocol.h"

static bool is_pattern(const char *text)
{
    return strlen(text) > 2 && text[0] == '/' && text_ends_with(text, "/");
}

static int as_id(int64_t number)
{
    return number >= 0 && number <= INT32_MAX ? (int)number : -1;
}

/* As far as that goes without a look at every app. */
static struct target classify(const json_t *given, bool is_name, const char *cwd)
{
    const char *text = json_string_value(given);
    struct target target = {.given = given, .text = text, .id = -1};
    int64_t number;
    if (!text) {
        target.kind = TARGET_ID;
        target.id = as_id(json_integer_value(given));
        target.matches = target.id >= 0 && instance_by_id(target.id);
    } else if (!is_name && text_equal(text, "all")) {
        target.kind = TARGET_ALL;
        target.matches = true;
    } else if (!is_name && is_pattern(text)) {
        target.kind = TARGET_PATTERN;
    } else if (is_name || !*text || app_find(text)) {
        /* An empty word, as from an unset variable, must not be taken for the path of `cwd`. */
        target.kind = TARGET_NAME;
        target.matches = app_find(text);
    } else {
        target.kind = TARGET_UNKNOWN;
        target.path = path_join(cwd ? cwd : "/", text);
        target.id = text_to_int(text, &number) ? as_id(number) : -1;
    }
    return target;
}

static bool match_pattern(struct target *target)
{
    target->pattern = js_regex_compile(target->text + 1, strlen(target->text) - 2, false);
    if (!target->pattern)
        return false;
    target->apps = json_array();
    FOR_EACH_APP (app)
        if (js_regex_matches(target->pattern, app->name))
            json_array_append_new(target->apps, json_text(app->name));
    target->matches = json_array_size(target->apps) > 0;
    return true;
}

static bool match_patterns(struct target_list *list, struct error *error)
{
    int count = 0;
    for (struct target *target = list->items; target < list->items + list->count; target++) {
        if (target->kind != TARGET_PATTERN)
            continue;
        if (++count > TARGET_PATTERNS_MAX)
            return fail(error, "over the limit of %d regular expressions", TARGET_PATTERNS_MAX);
        if (!match_pattern(target))
            return fail(error, "%.300s is not a regular expression that pm can use", target->text);
    }
    return true;
}

static void add_if_wanted(json_t *wanted, const char *key, const struct app *app)
{
    json_t *names = json_object_get(wanted, key);
    if (names)
        json_array_append_new(names, json_text(app->name));
}

static void settle_word(struct target *target, json_t *by_script, json_t *by_namespace)
{
    if (json_array_size(by_script) > 0) {
        target->kind = TARGET_SCRIPT;
        target->apps = json_incref(by_script);
    } else if (json_array_size(by_namespace) > 0) {
        target->kind = TARGET_NAMESPACE;
        target->apps = json_incref(by_namespace);
    } else if (target->id >= 0 && instance_by_id(target->id)) {
        target->kind = TARGET_ID;
    }
    target->matches = target->kind != TARGET_UNKNOWN;
}

/* The words are indexed, so that one pass over the apps serves any number of them. */
static void match_words(struct target_list *list)
{
    json_auto_t *scripts = json_object(), *namespaces = json_object(), *file_names = json_object();
    struct target *end = list->items + list->count;
    for (const struct target *target = list->items; target < end; target++) {
        if (target->kind != TARGET_UNKNOWN)
            continue;
        json_put(scripts, target->path, json_array());
        json_put(namespaces, target->text, json_array());
        json_put_bool(file_names, path_name(target->path), true);
    }
    if (json_object_size(scripts) == 0)
        return;
    FOR_EACH_APP (app) {
        const struct app_config *config = &app->release->config;
        add_if_wanted(namespaces, config->namespace, app);
        if (json_object_get(file_names, path_name(config->script))) {
            AUTO_FREE char *path = path_join(config->cwd, config->script);
            add_if_wanted(scripts, path, app);
        }
    }
    for (struct target *target = list->items; target < end; target++)
        if (target->kind == TARGET_UNKNOWN)
            settle_word(target, json_object_get(scripts, target->path),
                        json_object_get(namespaces, target->text));
}

static bool check_all_match(const struct target_list *list, struct error *error)
{
    for (const struct target *target = list->items; target < list->items + list->count; target++)
        if (!target->matches)
            return target->text ? fail(error, "no app matches '%.300s'", target->text)
                                : fail(error, "no instance has the id %lld",
                                       json_integer_value(target->given));
    return true;
}

int target_list_read(struct target_list *list, const json_t *params, struct error *error)
{
    const json_t *names = json_object_get(params, "names");
    const json_t *given = names ? names : json_object_get(params, "targets");
    *list = (struct target_list){.items = xcalloc(json_array_size(given) + 1, sizeof *list->items)};
    if (!given)
        list->items[list->count++] = (struct target){.kind = TARGET_ALL, .id = -1, .matches = true};
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *item = json_array_get(given, i);
        const char *text = json_string_value(item);
        if (text && json_object_get(seen, text))
            continue;
        if (text)
            json_put_bool(seen, text, true);
        list->items[list->count++] = classify(item, names, json_get_str(params, "cwd"));
    }
    if (!match_patterns(list, error))
        return RPC_INVALID_PARAMS;
    match_words(list);
    bool lenient = json_get_bool(params, "ignore_missing", false);
    return lenient || check_all_match(list, error) ? 0 : RPC_NO_MATCH;
}

void target_list_free(struct target_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].path);
        json_decref(list->items[i].apps);
        if (list->items[i].pattern)
            js_regex_free(list->items[i].pattern);
    }
    free(list->items);
    *list = (struct target_list){0};
}
