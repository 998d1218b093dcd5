/* From an app as written to a spec. */
#include "src/config/app_config.h"

#include "src/base/text.h"
#include "src/config/convert.h"
#include "src/os/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Sentences are gathered bare, and labelled at the end, when the app's name is known. */
struct draft {
    json_t *spec;
    struct strlist errors;
    struct strlist warnings;
    size_t earlier_warnings;
    bool script_refused;
    bool name_refused;
};

static void add_error(struct draft *draft, const char *key, const char *text)
{
    strlist_add_owned(&draft->errors, xasprintf("%.80s: %s", key, text));
}

static json_t *convert(struct draft *draft, const struct app_option *option, const char *key,
                       const json_t *value)
{
    struct error error;
    AUTO_STRLIST struct strlist warnings = {0};
    json_t *converted = option_convert(option, value, &warnings, &error);
    if (!converted)
        add_error(draft, key, error.text);
    for (size_t i = 0; i < warnings.count; i++)
        strlist_add_owned(&draft->warnings, xasprintf("%s: %s", key, warnings.items[i]));
    return converted;
}

static void set(struct draft *draft, const struct app_option *option, const char *key,
                const json_t *value)
{
    json_t *converted = convert(draft, option, key, value);
    if (!converted) {
        draft->script_refused |= text_equal(option->key, "script");
        draft->name_refused |= text_equal(option->key, "name");
    } else if (json_is_null(converted)) {
        json_object_del(draft->spec, option->key);
    } else {
        json_put(draft->spec, option->key, converted);
    }
}

/* Every profile is checked, but only the chosen one is kept. */
static void set_profile(struct draft *draft, const char *key, const json_t *value,
                        const char *chosen)
{
    const struct app_option *profile = option_find("env_profile");
    if (text_equal(key + strlen("env_"), chosen))
        set(draft, profile, key, value);
    else
        json_decref(convert(draft, profile, key, value));
}

/* Of two spellings of one key, the canonical one wins unless it is empty. */
static bool is_shadowed(const json_t *app, const struct app_option *option, const char *key,
                        const json_t *value, const json_t *spec)
{
    if (strcmp(key, option->key) == 0)
        return false;
    const json_t *canonical = json_object_get(app, option->key);
    return canonical && json_object_get(spec, option->key) && !json_equal(canonical, value);
}

static void warn_unknown(struct draft *draft, const char *key)
{
    if (draft->earlier_warnings + draft->warnings.count < WARNINGS_MAX)
        strlist_add_owned(&draft->warnings, describe_unknown_key(key, option_nearest(key)));
}

static void set_keys(struct draft *draft, const json_t *app)
{
    const char *key, *chosen = json_get_str(app, "env_name");
    json_t *value;
    /* Canonical keys first, so that an alias knows whether it is needed. */
    size_t others = 0;
    json_object_foreach ((json_t *)app, key, value) {
        const struct app_option *option = option_find(key);
        if (option && strcmp(option->key, key) == 0)
            set(draft, option, key, value);
        else
            others++;
    }
    if (others == 0)
        return;
    json_object_foreach ((json_t *)app, key, value) {
        const struct app_option *option = option_find(key);
        if (!option && text_starts_with(key, "env_") && !json_is_string(value))
            set_profile(draft, key, value, chosen);
        else if (!option)
            warn_unknown(draft, key);
        else if (is_shadowed(app, option, key, value, draft->spec))
            strlist_add_owned(&draft->warnings,
                              xasprintf("%s is ignored, as %s is set", key, option->key));
        else if (strcmp(option->key, key) != 0)
            set(draft, option, key, value);
    }
}

/* As in PM2, also for a command: the last part of the path, less its extension. */
static char *default_name(const char *script)
{
    AUTO_FREE char *path = path_join("", script);
    char *name = xstrdup(*path_name(path) ? path_name(path) : path);
    char *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    size_t length = strlen(name);
    while (length > APP_NAME_MAX || (length > 0 && (name[length] & 0xC0) == 0x80))
        length--;
    name[length] = '\0';
    for (char *at = name; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    return name;
}

static void set_name(struct draft *draft, char *name)
{
    json_auto_t *value = json_text(name);
    set(draft, option_find("name"), "name", value);
    free(name);
}

/* Removes a key that only sets others, and says whether it was true. */
static bool take_switch(json_t *spec, const char *key)
{
    bool on = json_get_bool(spec, key, false);
    json_object_del(spec, key);
    return on;
}

static void settle_name(struct draft *draft)
{
    const char *script = json_get_str(draft->spec, "script");
    const char *env_name = json_get_str(draft->spec, "env_name");
    if (script && !draft->name_refused && !json_get_str(draft->spec, "name"))
        set_name(draft, default_name(script));
    const char *name = json_get_str(draft->spec, "name");
    if (take_switch(draft->spec, "append_env_to_name") && name && env_name)
        set_name(draft, xasprintf("%s-%s", name, env_name));
}

/* `ext` narrows a watch of the whole folder. */
static void settle_watch(json_t *spec)
{
    const json_t *extensions = json_object_get(spec, "ext");
    const json_t *watch = json_object_get(spec, "watch");
    if (extensions && json_array_size(watch) == 1 &&
        text_equal(json_string_value(json_array_get(watch, 0)), ".")) {
        json_t *globs = json_array();
        for (size_t i = 0; i < json_array_size(extensions); i++) {
            const char *extension = json_string_value(json_array_get(extensions, i));
            AUTO_FREE char *glob = xasprintf("**/*.%s", extension + (*extension == '.'));
            json_array_append_new(globs, json_text(glob));
        }
        json_put(spec, "watch", globs);
    }
    json_object_del(spec, "ext");
}

static void check_combinations(struct draft *draft)
{
    const json_t *spec = draft->spec;
    if (!json_get_str(spec, "script") && !draft->script_refused)
        add_error(draft, "script", "it is missing");
    if (json_get_bool(spec, "socket_activation", false) && !json_get_str(spec, "listen"))
        add_error(draft, "socket_activation", "it needs listen, the address of the socket");
    if (json_get_str(spec, "schedule") && json_get_str(spec, "cron_restart"))
        add_error(draft, "schedule", "it cannot be combined with cron_restart");
}

static void settle(struct draft *draft, const char *caller_folder)
{
    json_t *spec = draft->spec;
    settle_name(draft);
    settle_watch(spec);
    if (take_switch(spec, "execute_command"))
        json_put_str(spec, "exec_mode", "fork");
    if (!json_get_str(spec, "env_name"))
        json_object_del(spec, "env_profile");

    const char *written = json_get_str(spec, "cwd");
    AUTO_FREE char *cwd = path_join(caller_folder ? caller_folder : "", written ? written : "");
    if (*cwd != '/')
        add_error(draft, "cwd", "the caller's folder is unknown, so it must be absolute");
    json_put_str(spec, "cwd", cwd);
    check_combinations(draft);
}

static void report(struct strlist *out, struct strlist *sentences, const char *name)
{
    for (size_t i = 0; out && i < sentences->count; i++)
        strlist_add_owned(out, name ? xasprintf("app \"%s\": %s", name, sentences->items[i])
                                    : xstrdup(sentences->items[i]));
    strlist_free(sentences);
}

json_t *spec_overlay(const json_t *spec, const json_t *changes, const char *caller_folder,
                     struct strlist *errors, struct strlist *warnings)
{
    if (!json_is_object(changes)) {
        strlist_add(errors, "an app must be an object of keys and values");
        return NULL;
    }
    struct draft draft = {.spec = spec ? json_copy((json_t *)spec) : json_object(),
                          .earlier_warnings = warnings ? warnings->count : WARNINGS_MAX};
    set_keys(&draft, changes);
    settle(&draft, caller_folder);

    bool valid = draft.errors.count == 0;
    report(errors, &draft.errors, json_get_str(draft.spec, "name"));
    report(warnings, &draft.warnings, json_get_str(draft.spec, "name"));
    if (valid)
        return draft.spec;
    json_decref(draft.spec);
    return NULL;
}

json_t *spec_normalize(const json_t *app, const char *caller_folder, struct strlist *errors,
                       struct strlist *warnings)
{
    return spec_overlay(NULL, app, caller_folder, errors, warnings);
}
