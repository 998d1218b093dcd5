/* The container of an app's pods: its command, variables, probes and limits. */
#include "cli/config/kubernetes.h"

#include "src/base/endpoint.h"
#include "src/base/text.h"
#include "src/config/convert.h"
#include "src/launch/interpreter.h"
#include "src/os/path.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

json_t *kubernetes_seconds(int64_t ms)
{
    return json_integer(MIN(MAX((ms + 999) / 1000, 1), INT32_MAX));
}

/* In commands and variables, Kubernetes expands $(NAME), and reads $$ as $. */
static json_t *unexpanded(const char *text)
{
    AUTO_BUF struct buf out = {0};
    for (const char *at = text; *at; at++) {
        if (at[0] == '$' && (at[1] == '$' || at[1] == '('))
            buf_add_char(&out, '$');
        buf_add_char(&out, *at);
    }
    return json_text(buf_str(&out));
}

static void add_word(json_t *command, const char *word)
{
    json_array_append_new(command, unexpanded(word));
}

static void add_words(json_t *command, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        add_word(command, json_string_value(json_array_get(words, i)));
}

/* What follows `folder` in `path`, or NULL if it is not inside. */
static const char *below(const char *folder, const char *path)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    return path + length + (path[length] == '/');
}

static void add_program(json_t *command, const struct app_config *config)
{
    AUTO_FREE char *local = path_join(config->cwd, config->script);
    bool is_file = access(local, F_OK) == 0;
    const char *interpreter = config->interpreter;
    if (!is_file && strchr(config->script, ' ')) {
        add_word(command, "sh");
        add_word(command, "-c");
        add_word(command, config->script);
        return;
    }
    if (!interpreter)
        interpreter = interpreter_usual(config->script);
    if (interpreter && !text_equal(interpreter, "none")) {
        add_word(command, interpreter);
        add_words(command, config->node_args);
    }
    /* A bare name that is no file here is a command on the image's PATH. */
    const char *inside = is_file || *config->script == '/' ? below(config->cwd, local) : NULL;
    AUTO_FREE char *script = inside ? xasprintf("./%s", inside) : xstrdup(config->script);
    add_word(command, script);
    add_words(command, config->args);
}

static void add_command(json_t *container, const struct kubernetes_app *app)
{
    json_t *command = json_array();
    const char *subfolder = below(app->project, app->config.cwd);
    if (!subfolder) {
        json_put_str(container, "workingDir", app->config.cwd);
    } else if (*subfolder) {
        /* workingDir cannot start from the image's own. */
        const char *words[] = {"sh", "-c", "cd \"./$0\" && exec \"$@\"", subfolder};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            add_word(command, words[i]);
    }
    add_program(command, &app->config);
    json_put(container, "command", command);
}

static bool is_variable_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-._", *at))
            return false;
    return !isdigit((unsigned char)*name) && *name != '.';
}

static void add_variables(json_t *container, struct kubernetes_app *app)
{
    const struct app_config *config = &app->config;
    json_auto_t *variables = json_object();
    json_object_update(variables, (json_t *)config->env);
    json_object_update(variables, (json_t *)config->env_profile);
    AUTO_FREE char *port = xasprintf("%d", app->port);
    if (app->port && (config->listen || config->port > 0))
        json_put_str(variables, "PORT", port);

    json_auto_t *list = json_array();
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value) {
        if (is_variable_name(name))
            json_array_append_new(list, json_pack("{ssso}", "name", name, "value",
                                                  unexpanded(json_string_value(value))));
        else
            strlist_add_owned(&app->notes, xasprintf("the variable \"%s\" is left out, as "
                                                     "Kubernetes refuses its name",
                                                     name));
    }
    if (json_array_size(list) > 0)
        json_put(container, "env", json_incref(list));
    if (!config->env_file)
        return;
    AUTO_FREE char *secret = xasprintf("%s-env", app->name);
    json_put(container, "envFrom", json_pack("[{s{ss}}]", "secretRef", "name", secret));
    strlist_add_owned(&app->notes,
                      xasprintf("env_file is not copied; the pods wait for: kubectl create secret "
                                "generic %s --from-env-file=FILE",
                                secret));
}

/* The probe's action, or NULL if no port is known for it. */
static json_t *probe_action(const struct kubernetes_app *app)
{
    const struct health_config *check = &app->config.health_check;
    if (check->command)
        return json_pack("{s{s[sso]}}", "exec", "command", "sh", "-c", json_text(check->command));
    struct endpoint endpoint = {0};
    struct error ignored;
    const char *path = NULL;
    if (check->url)
        endpoint_parse_url(check->url, &endpoint, &path, &ignored);
    else if (check->tcp)
        endpoint_parse(check->tcp, &endpoint, &ignored);
    int port = endpoint.port ? endpoint.port : app->port;
    if (!port)
        return NULL;
    json_t *target = json_pack("{si}", "port", port);
    if (*endpoint.host && choice_index("localhost|127.0.0.1|0.0.0.0|::1|::", endpoint.host) < 0)
        json_put_str(target, "host", endpoint.host);
    if (endpoint.tls)
        json_put_str(target, "scheme", "HTTPS");
    if (path && *path)
        json_put_str(target, "path", path);
    return json_pack("{so}", path ? "httpGet" : "tcpSocket", target);
}

static void add_probes(json_t *container, struct kubernetes_app *app)
{
    const struct health_config *check = &app->config.health_check;
    bool configured = check->url || check->tcp || check->command;
    json_auto_t *probe = probe_action(app);
    if (!probe) {
        if (configured)
            strlist_add(&app->notes, "health_check is left out, as no port is known for it");
        return;
    }
    json_put(probe, "periodSeconds", kubernetes_seconds(check->interval));
    json_put(probe, "timeoutSeconds", kubernetes_seconds(check->timeout));
    json_put_int(probe, "failureThreshold", check->retries);
    json_put(container, "readinessProbe", json_incref(probe));
    if (!configured)
        return;
    json_put(container, "livenessProbe", json_incref(probe));
    json_t *startup = json_copy(probe);
    json_put_int(startup, "periodSeconds", 1);
    json_put(startup, "failureThreshold", kubernetes_seconds(app->config.listen_timeout));
    json_put(container, "startupProbe", startup);
}

static void add_account(json_t *context, struct kubernetes_app *app, const char *field,
                        const char *account)
{
    int64_t id;
    if (account && text_to_int(account, &id) && id >= 0 && id <= INT32_MAX)
        json_put_int(context, field, id);
    else if (account)
        strlist_add_owned(&app->notes,
                          xasprintf("%s is left out: it needs a number, not %s", field, account));
}

json_t *kubernetes_container(struct kubernetes_app *app)
{
    json_t *container = json_pack("{ssso}", "name", app->name, "image", json_text(app->image));
    add_command(container, app);
    add_variables(container, app);
    if (app->port && !app->is_job)
        json_put(container, "ports", json_pack("[{si}]", "containerPort", app->port));
    if (!app->is_job)
        add_probes(container, app);

    int64_t memory = app->config.max_memory_restart, mebibyte = 1 << 20;
    AUTO_FREE char *limit = xasprintf("%" PRId64 "Mi", (memory + mebibyte - 1) / mebibyte);
    if (memory > 0)
        json_put(container, "resources", json_pack("{s{ss}}", "limits", "memory", limit));

    json_auto_t *context = json_object();
    add_account(context, app, "runAsUser", app->config.uid);
    add_account(context, app, "runAsGroup", app->config.gid);
    if (json_object_size(context) > 0)
        json_put(container, "securityContext", json_incref(context));
    return container;
}
