#include "cli/config/document.h"

#include "cli/config/formats.h"
#include "src/base/nearest.h"
#include "src/base/text.h"
#include "src/config/convert.h"

#include <string.h>

static void add_copies(json_t *apps, json_t *listed)
{
    if (json_is_array(listed))
        for (size_t i = 0; i < json_array_size(listed); i++)
            json_array_append_new(apps, json_copy(json_array_get(listed, i)));
    else if (!json_is_null(listed))
        json_array_append_new(apps, json_copy(listed));
}

/* An entry of `static` is a folder to serve. */
static json_t *static_server(const json_t *entry)
{
    static const char *const variables[][2] = {
        {"path", "PM2_SERVE_PATH"}, {"port", "PM2_SERVE_PORT"}, {"host", "PM2_SERVE_HOST"},
        {"spa", "PM2_SERVE_SPA"},   {"ftp", "PM2_SERVE_FTP"},
    };
    json_t *app = json_object(), *env = json_object();
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        json_object_set(env, variables[i][1], json_object_get(entry, variables[i][0]));
    if (json_object_get(entry, "basic_auth")) {
        const json_t *auth = json_object_get(entry, "basic_auth");
        json_put_str(env, "PM2_SERVE_BASIC_AUTH", "true");
        json_object_set(env, "PM2_SERVE_BASIC_AUTH_USERNAME", json_object_get(auth, "username"));
        json_object_set(env, "PM2_SERVE_BASIC_AUTH_PASSWORD", json_object_get(auth, "password"));
    }
    AUTO_FREE char *port = convert_to_text(json_object_get(entry, "port"));
    AUTO_FREE char *name = xasprintf("static-page-server-%s", port ? port : "8080");
    json_put_str(app, "name", json_get_str(entry, "name") ? json_get_str(entry, "name") : name);
    json_put_str(app, "script", "serve");
    json_put(app, "env", env);
    return app;
}

static bool is_bare_app(json_t *content)
{
    const char *key;
    json_t *value;
    if (json_object_get(content, "apps") || json_object_get(content, "pm2"))
        return false;
    json_object_foreach (content, key, value)
        if (option_find(key))
            return true;
    return false;
}

/* Other keys are let be: YAML files keep their anchors under them. */
static void add_sections(json_t *apps, const struct document *document, struct strlist *warnings)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)document->content, key, value) {
        struct nearest search = {.typed = key};
        nearest_offer(&search, "apps");
        if (strcasecmp(key, "apps") == 0 || text_equal(key, "pm2")) {
            add_copies(apps, value);
        } else if (text_equal(key, "static")) {
            for (size_t i = 0; i < json_array_size(value); i++)
                json_array_append_new(apps, static_server(json_array_get(value, i)));
        } else if (search.best) {
            AUTO_FREE char *text = describe_unknown_key(key, search.best);
            strlist_add_owned(warnings, xasprintf("%s: %s", document->label, text));
        }
    }
}

/* Lays the object at `key` over `base`. Anything else there is left for validation to refuse. */
static void lay_under(json_t *app, const char *key, const json_t *base)
{
    json_t *own = json_object_get(app, key);
    if (json_object_size(base) == 0 || (own && !json_is_object(own) && !json_is_null(own)))
        return;
    json_t *both = json_copy((json_t *)base);
    json_object_update(both, own);
    json_put(app, key, both);
}

/* Says whether the app has such a profile. */
static bool choose_profile(json_t *app, const struct document *document)
{
    const char *name = document->env_name ? document->env_name : json_get_str(app, "env_name");
    if (!name || !json_is_object(app))
        return false;
    AUTO_FREE char *key = xasprintf("env_%s", name);
    const json_t *target = json_object_get(json_object_get(document->content, "deploy"), name);
    json_t *profile = json_object_get(app, key);
    if (json_is_object(profile)) {
        json_incref(profile);
        json_object_del(app, key);
        json_put(app, "env_profile", profile);
    }
    lay_under(app, "env_profile", json_object_get(target, "env"));
    json_put_str(app, "env_name", name);
    return target || json_is_object(profile);
}

/* Each app gets a copy of the shared variables, so a small file could ask for gigabytes. */
static bool is_modest(const struct document *document, size_t app_count)
{
    AUTO_BUF struct buf shared = {0};
    const char *name;
    json_t *target;
    json_write(&shared, document->variables);
    json_object_foreach (json_object_get(document->content, "deploy"), name, target)
        json_write(&shared, json_object_get(target, "env"));
    return shared.length * app_count <= CONFIG_EXPANDED_MAX;
}

json_t *document_apps(const struct document *document, struct strlist *errors,
                      struct strlist *warnings)
{
    json_t *content = (json_t *)document->content;
    if (!json_is_object(content) && !json_is_array(content)) {
        strlist_add_owned(errors, xasprintf("%s: expected a list of apps", document->label));
        return NULL;
    }
    json_t *apps = json_array();
    if (json_is_array(content) || is_bare_app(content))
        add_copies(apps, content);
    else
        add_sections(apps, document, warnings);

    if (!is_modest(document, json_array_size(apps))) {
        strlist_add_owned(
            errors,
            xasprintf(
                "%s: with shared variables copied to each app, it is over the limit of %zu MiB",
                document->label, CONFIG_EXPANDED_MAX >> 20));
        json_decref(apps);
        return NULL;
    }
    bool profile_known = !document->env_name;
    for (size_t i = 0; i < json_array_size(apps); i++) {
        json_t *app = json_array_get(apps, i);
        json_object_del(app, "deploy");
        lay_under(app, "env", document->variables);
        profile_known |= choose_profile(app, document);
    }
    if (json_array_size(apps) == 0)
        strlist_add_owned(warnings, xasprintf("%s: it declares no apps", document->label));
    else if (!profile_known)
        strlist_add_owned(warnings,
                          xasprintf("%s: no app has env_%s", document->label, document->env_name));
    return apps;
}
