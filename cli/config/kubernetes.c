/* Which objects an app becomes: a Deployment with a Service, a CronJob, or a Job. */
#include "cli/config/kubernetes.h"

#include "cli/config/config_file.h"
#include "src/base/endpoint.h"
#include "src/base/text.h"
#include "src/config/convert.h"
#include "src/config/cron.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* A CronJob's name may have 52 characters; this leaves room for a number. */
#define STEM_MAX 46
#define NAME_LABEL "app.kubernetes.io/name"

/* A DNS label that starts with a letter, as a Service needs. */
static char *label_for(const char *name)
{
    struct buf label = {0};
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (!isascii(*at) || !isalnum(*at)) {
            if (label.length > 0 && label.data[label.length - 1] != '-')
                buf_add_char(&label, '-');
            continue;
        }
        if (label.length == 0 && isdigit(*at))
            buf_add_str(&label, "app-");
        buf_add_char(&label, (char)tolower(*at));
    }
    size_t length = label.length < STEM_MAX ? label.length : STEM_MAX;
    length -= length > 0 && label.data[length - 1] == '-';
    char *text = length > 0 ? xstrndup(label.data, length) : xstrdup("app");
    buf_free(&label);
    return text;
}

static char *unique_name(struct kubernetes_app *app, json_t *taken)
{
    AUTO_FREE char *stem = label_for(app->config.name);
    char *name = xstrdup(stem);
    for (int64_t number = json_get_int(taken, stem, 1); json_object_get(taken, name);) {
        free(name);
        name = xasprintf("%s-%d", stem, (int)++number);
        json_put_int(taken, stem, number);
    }
    json_put_int(taken, name, 1);
    if (!text_equal(name, app->config.name))
        strlist_add_owned(&app->notes, xasprintf("its objects are named %s", name));
    return name;
}

static int known_port(const struct app_config *config)
{
    const struct health_config *check = &config->health_check;
    const char *variable = json_get_str(config->env_profile, "PORT"), *path;
    struct endpoint endpoint = {0};
    struct error ignored;
    if (config->listen &&
        endpoint_parse(config->listen + (*config->listen == '*'), &endpoint, &ignored))
        return endpoint.port;
    if (config->port > 0)
        return (int)config->port;
    if (!variable)
        variable = json_get_str(config->env, "PORT");
    if ((variable && endpoint_parse(variable, &endpoint, &ignored)) ||
        (check->url && endpoint_parse_url(check->url, &endpoint, &path, &ignored)) ||
        (check->tcp && endpoint_parse(check->tcp, &endpoint, &ignored)))
        return endpoint.port;
    return 0;
}

static json_t *labels(const struct kubernetes_app *app)
{
    AUTO_FREE char *group = label_for(app->config.namespace);
    json_t *all = json_pack("{ss}", NAME_LABEL, app->name);
    if (json_object_get(app->spec, "namespace"))
        json_put_str(all, "app.kubernetes.io/part-of", group);
    return all;
}

/* Takes over `spec`. */
static json_t *object(const struct kubernetes_app *app, const char *version, const char *kind,
                      json_t *spec)
{
    return json_pack("{sssss{ssso}so}", "apiVersion", version, "kind", kind, "metadata", "name",
                     app->name, "labels", labels(app), "spec", spec);
}

static json_t *pod_template(struct kubernetes_app *app)
{
    int64_t grace = app->config.kill_timeout + (app->is_job ? 0 : app->config.drain_timeout);
    json_t *pod = json_pack("{sos[o]}", "terminationGracePeriodSeconds", kubernetes_seconds(grace),
                            "containers", kubernetes_container(app));
    if (app->is_job)
        json_put_str(pod, "restartPolicy", "Never");
    return json_pack("{s{so}so}", "metadata", "labels", labels(app), "spec", pod);
}

static json_int_t replicas(struct kubernetes_app *app)
{
    if (app->config.instances > 0)
        return app->config.instances;
    strlist_add(&app->notes, "instances follows a machine's CPUs, so it becomes 2 pods");
    return 2;
}

static void add_deployment(struct kubernetes_app *app, json_t *objects)
{
    const struct app_config *config = &app->config;
    json_t *spec =
        json_pack("{sIsos{s{ss}}s{s{si}}so}", "replicas", config->autostart ? replicas(app) : 0,
                  "minReadySeconds", kubernetes_seconds(config->min_uptime), "selector",
                  "matchLabels", NAME_LABEL, app->name, "strategy", "rollingUpdate",
                  "maxUnavailable", 0, "template", pod_template(app));
    json_array_append_new(objects, object(app, "apps/v1", "Deployment", spec));
    if (config->cron_restart)
        strlist_add(&app->notes, "not carried over: cron_restart");
    if (!app->port) {
        strlist_add(&app->notes, "it gets no Service, as no port is known; set port if it has one");
        return;
    }
    json_t *service =
        json_pack("{s{ss}s[{si}]}", "selector", NAME_LABEL, app->name, "ports", "port", app->port);
    if (config->balance == BALANCE_IP_HASH || config->balance == BALANCE_COOKIE)
        json_put_str(service, "sessionAffinity", "ClientIP");
    json_array_append_new(objects, object(app, "v1", "Service", service));
}

static bool add_job(struct kubernetes_app *app, json_t *objects, struct error *error)
{
    const struct app_config *config = &app->config;
    const char *times = config->schedule ? config->schedule : config->cron_restart;
    AUTO_FREE char *schedule = times ? cron_classic(times) : NULL;
    if (times && !schedule)
        return fail(error, "a CronJob cannot follow \"%s\": it knows no seconds, L or #", times);
    json_int_t count = replicas(app);
    json_t *job = json_pack("{sisIsIso}", "backoffLimit", 0, "parallelism", count, "completions",
                            count, "template", pod_template(app));
    json_t *spec = job;
    if (schedule) {
        spec = json_pack("{sssss{so}}", "schedule", schedule, "concurrencyPolicy",
                         config->schedule ? "Forbid" : "Replace", "jobTemplate", "spec", job);
        strlist_add(&app->notes,
                    "its times are in the cluster's time zone, unless you add timeZone");
    }
    if (!config->autostart)
        json_put_bool(spec, "suspend", true);
    json_array_append_new(objects, object(app, "batch/v1", schedule ? "CronJob" : "Job", spec));
    return true;
}

static void note_the_rest(struct kubernetes_app *app)
{
    static const char carried[] =
        "script|name|namespace|config_file|cwd|args|interpreter|node_args|instances|exec_mode|"
        "autostart|uid|gid|env|env_name|env_profile|env_file|filter_env|port|listen|balance|"
        "autorestart|min_uptime|listen_timeout|drain_timeout|kill_timeout|kill_signal|"
        "max_memory_restart|health_check|cron_restart|schedule";
    AUTO_BUF struct buf keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)app->spec, key, value)
        if (choice_index(carried, key) < 0 && !json_is_false(value))
            buf_printf(&keys, "%s%s", keys.length ? ", " : "", key);
    if (keys.length > 0)
        strlist_add_owned(&app->notes, xasprintf("not carried over: %s", keys.data));
    if (app->config.kill_signal != SIGTERM && !app->is_job)
        strlist_add(&app->notes, "Kubernetes stops it with SIGTERM, or the image's STOPSIGNAL");
}

bool kubernetes_add_objects(struct kubernetes_app *app, json_t *objects, json_t *taken,
                            struct error *error)
{
    if (text_equal(app->config.script, "serve"))
        return fail(error, "pm's file server is not in the image; use a web server's image");
    const char *paths[] = {app->config.cwd, app->config.script, app->config.interpreter};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && text_starts_with(paths[i], CONFIG_NO_HOME))
            return fail(error, "the image's home is unknown; write %s in full", paths[i] + 1);
    AUTO_FREE char *name = unique_name(app, taken);
    app->name = name;
    app->port = known_port(&app->config);
    app->is_job = app->config.schedule || !app->config.autorestart;
    bool ok = !app->is_job || add_job(app, objects, error);
    if (!app->is_job)
        add_deployment(app, objects);
    note_the_rest(app);
    app->name = NULL;
    return ok;
}
