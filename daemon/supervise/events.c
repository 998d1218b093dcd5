#include "daemon/supervise/events.h"

#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/log.h"
#include "daemon/proc/exit_status.h"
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

/* The version in the name stands for the format of the lines. */
static char *history_path(const char *app_name, bool older)
{
    AUTO_FREE char *stem = log_file_stem(app_name);
    return xasprintf("%s/events/%s.v1.%s", home_folder(), stem, older ? "old" : "jsonl");
}

static void store(const char *app_name, const json_t *event)
{
    AUTO_BUF struct buf line = {0};
    json_write(&line, event);
    buf_add_char(&line, '\n');
    AUTO_FREE char *path = history_path(app_name, false);
    AUTO_CLOSE int fd = trusted_open(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (fd >= 0 && fd_write_all(fd, line.data, line.length) && lseek(fd, 0, SEEK_CUR) > FILE_SIZE) {
        AUTO_FREE char *older = history_path(app_name, true);
        rename(path, older);
    }
}

void event_emit(const struct app *app, const struct instance *instance, const char *event,
                const char *format, ...)
{
    static const char *const speakers[] = {
        [ROLE_PRIMARY] = "",      [ROLE_SUCCESSOR] = "new instance: ",
        [ROLE_RETIRING] = "",     [ROLE_SETUP] = "setup step: ",
        [ROLE_RELAY] = "relay: ",
    };
    va_list args;
    va_start(args, format);
    AUTO_FREE char *words = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *text = xasprintf("%s%s", instance ? speakers[instance->role] : "", words);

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
        store(app->name, entry);
    supervisor.hooks->event(entry);
}

json_t *events_read(const char *app_name)
{
    json_t *events = json_array();
    for (int older = 1; older >= 0; older--) {
        AUTO_FREE char *path = history_path(app_name, older);
        AUTO_BUF struct buf text = {0};
        file_read(path, &text, 2 * FILE_SIZE);
        struct error ignored;
        for (const char *at = buf_str(&text), *end; (end = strchr(at, '\n')); at = end + 1)
            json_array_append_new(events, json_read(at, end - at, &ignored));
    }
    return events;
}

void events_forget(const char *app_name)
{
    for (int older = 0; older <= 1; older++) {
        AUTO_FREE char *path = history_path(app_name, older);
        unlink(path);
    }
}
