/* From an app as written to a spec. */
#include "src/config/app_config.h"

#include "src/base/ip_range.h"
#include "src/base/text.h"
#include "src/config/convert.h"
#include "src/os/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Sentences are gathered bare, and labelled at the end, when the app's name is known. */
struct normalizer {
    json_t *spec;
    struct strlist errors;
    struct strlist warnings;
    size_t earlier_warnings;
    bool script_refused;
    bool name_refused;
};

static void add_error(struct normalizer *normalizer, const char *key, const char *text)
{
    strlist_add_owned(&normalizer->errors, xasprintf("%.80s: %s", key, text));
}

static json_t *convert(struct normalizer *normalizer, const struct app_option *option,
                       const char *key, const json_t *value)
{
    struct error error;
    AUTO_STRLIST struct strlist warnings = {0};
    json_t *converted = option_convert(option, value, &warnings, &error);
    if (!converted)
        add_error(normalizer, key, error.text);
    for (size_t i = 0; i < warnings.count; i++)
        strlist_add_owned(&normalizer->warnings, xasprintf("%s: %s", key, warnings.items[i]));
    return converted;
}

static void set(struct normalizer *normalizer, const struct app_option *option, const char *key,
                const json_t *value)
{
    json_t *converted = convert(normalizer, option, key, value);
    if (!converted) {
        normalizer->script_refused |= text_equal(option->key, "script");
        normalizer->name_refused |= text_equal(option->key, "name");
    } else if (json_is_null(converted)) {
        json_object_del(normalizer->spec, option->key);
    } else {
        json_put(normalizer->spec, option->key, converted);
    }
}

/* Every profile is checked, but only the chosen one is kept. */
static void set_profile(struct normalizer *normalizer, const char *key, const json_t *value,
                        const char *chosen)
{
    const struct app_option *profile = option_find("env_profile");
    if (text_equal(key + strlen("env_"), chosen))
        set(normalizer, profile, key, value);
    else
        json_decref(convert(normalizer, profile, key, value));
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

static void warn_unknown(struct normalizer *normalizer, const char *key)
{
    if (normalizer->earlier_warnings + normalizer->warnings.count < WARNINGS_MAX)
        strlist_add_owned(&normalizer->warnings, describe_unknown_key(key, option_nearest(key)));
}

static void set_keys(struct normalizer *normalizer, const json_t *app)
{
    const char *key, *chosen = json_get_str(app, "env_name");
    json_t *value;
    /* Canonical keys first, so that an alias knows whether it is needed. */
    size_t others = 0;
    json_object_foreach ((json_t *)app, key, value) {
        const struct app_option *option = option_find(key);
        if (option && strcmp(option->key, key) == 0)
            set(normalizer, option, key, value);
        else
            others++;
    }
    if (others == 0)
        return;
    json_object_foreach ((json_t *)app, key, value) {
        const struct app_option *option = option_find(key);
        if (!option && text_starts_with(key, "env_") && !json_is_string(value))
            set_profile(normalizer, key, value, chosen);
        else if (!option)
            warn_unknown(normalizer, key);
        else if (is_shadowed(app, option, key, value, normalizer->spec))
            strlist_add_owned(&normalizer->warnings,
                              xasprintf("%s is ignored, as %s is set", key, option->key));
        else if (strcmp(option->key, key) != 0)
            set(normalizer, option, key, value);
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

static void set_name(struct normalizer *normalizer, char *name)
{
    json_auto_t *value = json_text(name);
    set(normalizer, option_find("name"), "name", value);
    free(name);
}

/* Removes a key that only sets others, and says whether it was true. */
static bool take_switch(json_t *spec, const char *key)
{
    bool on = json_get_bool(spec, key, false);
    json_object_del(spec, key);
    return on;
}

static void choose_name(struct normalizer *normalizer)
{
    const char *script = json_get_str(normalizer->spec, "script");
    const char *env_name = json_get_str(normalizer->spec, "env_name");
    if (script && !normalizer->name_refused && !json_get_str(normalizer->spec, "name"))
        set_name(normalizer, default_name(script));
    const char *name = json_get_str(normalizer->spec, "name");
    if (take_switch(normalizer->spec, "append_env_to_name") && name && env_name)
        set_name(normalizer, xasprintf("%s-%s", name, env_name));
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

static void check_combinations(struct normalizer *normalizer)
{
    const json_t *spec = normalizer->spec;
    if (!json_get_str(spec, "script") && !normalizer->script_refused)
        add_error(normalizer, "script", "it is missing");
    if (json_get_bool(spec, "socket_activation", false) && !json_get_str(spec, "listen"))
        add_error(normalizer, "socket_activation", "it needs listen, the address of the socket");
    const char *balance = json_get_str(spec, "balance");
    if (balance && strcmp(balance, "cookie") == 0 &&
        (!json_get_str(spec, "listen") || json_get_bool(spec, "socket_activation", false)))
        add_error(normalizer, "balance",
                  "cookie needs listen, without socket_activation, since the relay sets it");
    size_t i;
    const json_t *range;
    json_array_foreach (json_object_get(spec, "trusted_proxies"), i, range) {
        if (ip_range_is_valid(json_string_value(range)))
            continue;
        AUTO_FREE char *text = xasprintf("\"%s\" is not an address, or a range such as 10.0.0.0/8",
                                         json_string_value(range));
        add_error(normalizer, "trusted_proxies", text);
    }
    if (json_get_str(spec, "schedule") && json_get_str(spec, "cron_restart"))
        add_error(normalizer, "schedule", "it cannot be combined with cron_restart");
}

static void complete(struct normalizer *normalizer, const char *caller_folder)
{
    json_t *spec = normalizer->spec;
    choose_name(normalizer);
    settle_watch(spec);
    if (take_switch(spec, "execute_command"))
        json_put_str(spec, "exec_mode", "fork");
    if (!json_get_str(spec, "env_name"))
        json_object_del(spec, "env_profile");

    const char *written = json_get_str(spec, "cwd");
    AUTO_FREE char *cwd = path_join(caller_folder ? caller_folder : "", written ? written : "");
    if (*cwd != '/')
        add_error(normalizer, "cwd", "the caller's folder is unknown, so it must be absolute");
    json_put_str(spec, "cwd", cwd);
    check_combinations(normalizer);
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
    struct normalizer normalizer = {.spec = spec ? json_copy((json_t *)spec) : json_object(),
                                    .earlier_warnings = warnings ? warnings->count : WARNINGS_MAX};
    set_keys(&normalizer, changes);
    complete(&normalizer, caller_folder);

    bool valid = normalizer.errors.count == 0;
    report(errors, &normalizer.errors, json_get_str(normalizer.spec, "name"));
    report(warnings, &normalizer.warnings, json_get_str(normalizer.spec, "name"));
    if (valid)
        return normalizer.spec;
    json_decref(normalizer.spec);
    return NULL;
}

json_t *spec_normalize(const json_t *app, const char *caller_folder, struct strlist *errors,
                       struct strlist *warnings)
{
    return spec_overlay(NULL, app, caller_folder, errors, warnings);
}
