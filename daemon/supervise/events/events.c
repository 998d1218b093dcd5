#include "daemon/supervise/events/events.h"

#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/log.h"
#include "daemon/proc/exit_status.h"
#include "daemon/supervise/process/paperwork.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/trusted_file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* An app has two files of this size, so one that keeps crashing pushes out only its own past. */
#define FILE_SIZE ((off_t)32 * 1024)
#define BATCH_SIZE 4096

/* The version in the name stands for the format of the lines. */
static char *history_path(const char *app_name, bool older)
{
    AUTO_FREE char *stem = log_file_stem(app_name);
    return xasprintf("%s/events/%s.v1.%s", home_folder(), stem, older ? "old" : "jsonl");
}

static void write_out(struct app *app)
{
    AUTO_BUF struct buf lines = app->unwritten_events;
    app->unwritten_events = (struct buf){0};
    if (lines.length == 0)
        return;
    AUTO_FREE char *path = history_path(app->name, false);
    AUTO_CLOSE int fd = trusted_open(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (fd >= 0 && fd_write_all(fd, lines.data, lines.length) &&
        lseek(fd, 0, SEEK_CUR) > FILE_SIZE) {
        AUTO_FREE char *older = history_path(app->name, true);
        rename(path, older);
    }
}

static void write_out_by_name(UNUSED int key, const char *app_name)
{
    struct app *app = app_find(app_name);
    if (app)
        write_out(app);
}

static void store(struct app *app, const json_t *event)
{
    bool first = app->unwritten_events.length == 0;
    json_write(&app->unwritten_events, event);
    buf_add_char(&app->unwritten_events, '\n');
    if (app->unwritten_events.length > BATCH_SIZE)
        write_out(app);
    else if (first)
        paperwork_add(write_out_by_name, 0, app->name);
}

void event_emit(struct app *app, const struct instance *instance, enum event_kind kind,
                const char *format, ...)
{
    static const char *const names[] = {
        [EVENT_START] = "start",         [EVENT_ONLINE] = "online",
        [EVENT_STOP] = "stop",           [EVENT_EXIT] = "exit",
        [EVENT_ERRORED] = "errored",     [EVENT_HEALTHY] = "healthy",
        [EVENT_UNHEALTHY] = "unhealthy", [EVENT_RELOAD] = "reload",
        [EVENT_RELOADED] = "reloaded",   [EVENT_RELOAD_FAILED] = "reload failed",
        [EVENT_DELETE] = "delete",       [EVENT_WARNING] = "warning",
    };
    const char *event = names[kind];
    va_list args;
    va_start(args, format);
    AUTO_FREE char *words = xvasprintf(format, args);
    va_end(args);
    const char *label = instance ? roles[instance->role].label : NULL;
    AUTO_FREE char *text = label ? xasprintf("%s: %s", label, words) : xstrdup(words);

    json_auto_t *entry = json_object();
    json_put_int(entry, "time", clock_wall_ms());
    json_put_str(entry, "event", event);
    json_put_str(entry, "name", app->name);
    if (instance && instance->id >= 0)
        json_put_int(entry, "id", instance->id);
    if (instance && instance->process && instance->process->tree.pid > 0)
        json_put_int(entry, "pid", instance->process->tree.pid);
    json_put_str(entry, "text", text);
    if (instance && text_equal(event, "exit"))
        exit_status_put(entry, instance->life.exit_status);

    if (instance && instance->id >= 0)
        daemon_log("%s[%d] %s: %s", app->name, instance->id, event, text);
    else
        daemon_log("%s %s: %s", app->name, event, text);
    /* What follows a start tells of it too, and starts must be cheap. */
    if (supervisor.keeps_files && !text_equal(event, "start") && !text_equal(event, "delete"))
        store(app, entry);
    supervisor.hooks->event(entry);
}

void events_read(struct app *app, void (*done)(void *data, json_t *events), void *data)
{
    write_out(app);
    json_auto_t *events = json_array();
    for (int older = 1; older >= 0; older--) {
        AUTO_FREE char *path = history_path(app->name, older);
        AUTO_BUF struct buf text = {0};
        file_read(path, &text, 2 * FILE_SIZE);
        struct error ignored;
        for (const char *at = buf_str(&text), *end; (end = strchr(at, '\n')); at = end + 1)
            json_array_append_new(events, json_read(at, end - at, &ignored));
    }
    done(data, events);
}

void events_rename(struct app *app, const char *name)
{
    write_out(app);
    for (int older = 0; older <= 1; older++) {
        AUTO_FREE char *from = history_path(app->name, older);
        AUTO_FREE char *to = history_path(name, older);
        rename(from, to);
    }
}

void events_forget(struct app *app)
{
    buf_free(&app->unwritten_events);
    for (int older = 0; older <= 1; older++) {
        AUTO_FREE char *path = history_path(app->name, older);
        unlink(path);
    }
}

json_t *events_save(void)
{
    return NULL;
}

void events_restore(UNUSED const json_t *saved)
{
}
