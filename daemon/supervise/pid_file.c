#include "daemon/supervise/pid_file.h"

#include "daemon/io/log/log.h"
#include "daemon/supervise/events.h"
#include "daemon/supervise/settle.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/path.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".pid"
#define PAUSE_MS 3

static struct intlist unwritten; /* instance keys */
static struct strlist unremoved;
static struct timer *pause_timer;

char *pid_file_path(const struct app_config *config, int id)
{
    if (!config->pid_file) {
        AUTO_FREE char *stem = log_file_stem(config->name);
        return xasprintf("%s/pids/%s-%d" SUFFIX, home_folder(), stem, id);
    }
    AUTO_FREE char *path = path_join(config->cwd, config->pid_file);
    if (!text_ends_with(path, SUFFIX))
        return xstrdup(path);
    return xasprintf("%.*s-%d" SUFFIX, (int)(strlen(path) - strlen(SUFFIX)), path, id);
}

static char *path_if_kept(const struct instance *instance)
{
    const struct app_config *config = &instance->process->release->config;
    bool kept = instance->role == ROLE_PRIMARY && (supervisor.keeps_files || config->pid_file);
    return kept ? pid_file_path(config, instance->id) : NULL;
}

static void write_file(const struct instance *instance)
{
    bool running = instance && instance->process && instance->process->tree.pid > 0;
    AUTO_FREE char *path = running ? path_if_kept(instance) : NULL;
    if (!path)
        return;
    char digits[16];
    int length = snprintf(digits, sizeof digits, "%d", instance->process->tree.pid);
    /* Not O_TRUNC, after which ext4 writes the file out at once. */
    AUTO_CLOSE int fd = trusted_open(path, O_WRONLY | O_CREAT, 0644);
    if (fd < 0 || !fd_write_all(fd, digits, length) ||
        (lseek(fd, 0, SEEK_END) > length && ftruncate(fd, length) < 0))
        event_emit(instance->app, instance, "warning", "cannot write %s: %s", path,
                   trusted_strerror(errno));
}

static void remove_file(const char *path)
{
    AUTO_CLOSE int folder = trusted_open_parent(path);
    struct stat status;
    /* Not a device: people write /dev/null for "no pid file". */
    if (folder >= 0 && fstatat(folder, path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode))
        unlinkat(folder, path_name(path), 0);
}

static void end_pause(UNUSED void *data)
{
    settle_soon();
}

void pid_file_write_soon(const struct instance *instance)
{
    /* After a crash nobody waits for the file, and the replacement may be waiting for this CPU. */
    if (!instance->app->waiters && !pause_timer)
        timer_set(&pause_timer, clock_steady_ms() + PAUSE_MS, end_pause, NULL);
    intlist_add(&unwritten, instance->key);
}

void pid_file_remove_soon(const struct instance *instance)
{
    char *path = path_if_kept(instance);
    if (path)
        strlist_add_owned(&unremoved, path);
}

bool pid_files_catch_up(void)
{
    if (pause_timer && !supervisor.shutting_down)
        return true;
    /* Removals first: the same path may be due to be written again. */
    while (unremoved.count > 0 || unwritten.count > 0) {
        AUTO_FREE char *path = unremoved.count > 0 ? unremoved.items[--unremoved.count] : NULL;
        if (path)
            remove_file(path);
        else
            write_file(instance_by_key(unwritten.items[--unwritten.count]));
        if (chore_slice_is_over())
            return false;
    }
    strlist_free(&unremoved);
    intlist_free(&unwritten);
    return true;
}
