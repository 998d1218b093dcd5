#include "daemon/supervise/events/events.h"

#include "daemon/io/log/daemon_log.h"
#include "daemon/proc/exit_status.h"
#include "daemon/supervise/events/history.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <stdarg.h>

/* So that any event fits the buffer. */
#define TEXT_MAX 4096

/* What an event has besides its source and its text. Only the first needs no instance. */
enum field {
    FIELD_REASON = 1 << 0,   /* reason: the text, without the role's label */
    FIELD_RESTARTS = 1 << 1, /* restarts */
    FIELD_READY = 1 << 2,    /* ready_after */
    FIELD_ENDING = 1 << 3,   /* exit_code or exit_signal, uptime, requested and reason */
};

static const struct kind {
    const char *name;
    enum history_action history;
    unsigned fields;
} kinds[EVENT_KIND_COUNT] = {
    /* What follows a start tells of it too, and starts must be cheap. */
    [EVENT_START] = {"start", HISTORY_NONE, FIELD_RESTARTS},
    [EVENT_ONLINE] = {"online", HISTORY_APPEND, FIELD_RESTARTS | FIELD_READY},
    [EVENT_STOP] = {"stop", HISTORY_APPEND, FIELD_REASON},
    [EVENT_EXIT] = {"exit", HISTORY_APPEND, FIELD_RESTARTS | FIELD_ENDING},
    [EVENT_ERRORED] = {"errored", HISTORY_APPEND, FIELD_REASON | FIELD_RESTARTS},
    [EVENT_HEALTHY] = {"healthy", HISTORY_APPEND, 0},
    [EVENT_UNHEALTHY] = {"unhealthy", HISTORY_APPEND, FIELD_REASON},
    [EVENT_RELOAD] = {"reload", HISTORY_APPEND, FIELD_REASON},
    [EVENT_RELOADED] = {"reloaded", HISTORY_APPEND, 0},
    [EVENT_RELOAD_FAILED] = {"reload failed", HISTORY_APPEND, FIELD_REASON},
    [EVENT_RENAME] = {"rename", HISTORY_RENAME, 0},
    [EVENT_DELETE] = {"delete", HISTORY_REMOVE, 0},
    [EVENT_WARNING] = {"warning", HISTORY_APPEND, 0},
};

static void put_text(json_t *event, const char *key, const char *text)
{
    if (text)
        json_put(event, key, json_stringn_nocheck(text, strnlen(text, TEXT_MAX)));
}

static void put_instance_fields(json_t *event, const struct instance *instance, unsigned fields)
{
    const struct lifecycle *life = &instance->life;
    if (instance->id >= 0)
        json_put_int(event, "id", instance->id);
    if (instance->process && instance->process->tree.pid > 0)
        json_put_int(event, "pid", instance->process->tree.pid);
    if (!instance_is_listed(instance))
        json_put_str(event, "role", roles[instance->role].name);
    if (fields & FIELD_RESTARTS)
        json_put_int(event, "restarts", life->restarts);
    if (fields & FIELD_READY)
        json_put_int(event, "ready_after", life->run.ready_at - life->run.started_at);
    if (fields & FIELD_ENDING) {
        exit_status_put(event, life->exit_status);
        json_put_int(event, "uptime", life->run.ended_at - life->run.started_at);
        json_put_bool(event, "requested", life->goal != GOAL_RUN || life->run.faulted);
        put_text(event, "reason", instance->reason);
    }
}

static void update_history(const struct kind *kind, const json_t *event, const char *line,
                           bool inherited)
{
    if (supervisor.keeps_files)
        history_change(&(struct history_change){
            .action = kind->history,
            .seq = json_get_int(event, "seq", 0),
            .name = json_get_str(event, "name"),
            .line = line,
            .new_name = json_get_str(event, "new_name"),
            .inherited = inherited,
        });
}

struct event_source event_source_of(const json_t *event, struct buf *script)
{
    const struct app *app = app_find(json_get_str(event, "name"));
    const struct app_config *config = &app->release->config;
    AUTO_FREE char *path = path_join(config->cwd, config->script);
    buf_add(script, path, strnlen(path, TEXT_MAX));
    return (struct event_source){
        .name = app->name,
        .namespace = config->namespace,
        .script = buf_str(script),
        .id = (int)json_get_int(event, "id", -1),
    };
}

static void publish(const struct kind *kind, const json_t *event)
{
    AUTO_BUF struct buf line = {0}, script = {0};
    struct event_source source = event_source_of(event, &script);
    json_write(&line, event);
    event_buffer_add(&source, line.data);
    update_history(kind, event, line.data, false);
    supervisor.hooks->event(event);
}

PRINTF_LIKE(5, 0)
static void emit(const struct app *app, const struct instance *instance, const struct kind *kind,
                 json_t *extra, const char *format, va_list args)
{
    AUTO_FREE char *words = xvasprintf(format, args);
    const char *label = instance ? roles[instance->role].label : NULL;
    AUTO_FREE char *labelled = label ? xasprintf("%s: %s", label, words) : NULL;
    const char *text = labelled ? labelled : words;

    json_auto_t *event = json_object();
    json_put_int(event, "seq", event_buffer_last_seq() + 1);
    json_put_int(event, "time", clock_wall_ms());
    json_put_str(event, "event", kind->name);
    json_put_str(event, "name", app->name);
    put_text(event, "text", text);
    if (kind->fields & FIELD_REASON)
        put_text(event, "reason", words);
    if (instance)
        put_instance_fields(event, instance, kind->fields);
    json_object_update(event, extra);

    if (instance && instance->id >= 0)
        daemon_log("%s[%d] %s: %s", app->name, instance->id, kind->name, text);
    else
        daemon_log("%s %s: %s", app->name, kind->name, text);
    publish(kind, event);
}

void event_emit(struct app *app, const struct instance *instance, enum event_kind kind,
                const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit(app, instance, &kinds[kind], NULL, format, args);
    va_end(args);
}

void event_emit_with(struct app *app, const struct instance *instance, enum event_kind kind,
                     json_t *fields, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit(app, instance, &kinds[kind], fields, format, args);
    va_end(args);
    json_decref(fields);
}

void events_read(struct app *app, void (*done)(void *data, json_t *events), void *data)
{
    history_read(app->name, done, data);
}

void events_rename(struct app *app, const char *name)
{
    event_emit_with(app, NULL, EVENT_RENAME, json_pack("{s:o}", "new_name", json_text(name)),
                    "renamed to %s", name);
}

json_t *events_save(void)
{
    return event_buffer_save();
}

static void inherit(UNUSED void *data, const struct event_record *record)
{
    struct error ignored;
    json_auto_t *event = json_read(record->json, strlen(record->json), &ignored);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i].name, json_get_str(event, "event")))
            update_history(&kinds[i], event, record->json, true);
}

void events_restore(const json_t *saved)
{
    event_buffer_restore(saved);
    for (int64_t seq = event_buffer_stored_seq(); seq < event_buffer_last_seq();)
        seq = event_buffer_visit_some(seq, inherit, NULL);
}
