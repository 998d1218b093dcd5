#include "daemon/supervise/process/pid_file.h"

#include "daemon/io/log/log.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/process/paperwork.h"
#include "src/base/text.h"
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
    bool kept = instance_is_listed(instance) && (supervisor.keeps_files || config->pid_file);
    return kept ? pid_file_path(config, instance->id) : NULL;
}

static void write_file(int key, UNUSED const char *text)
{
    const struct instance *instance = instance_by_key(key);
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
        event_emit(instance->app, instance, EVENT_WARNING, "cannot write %s: %s", path,
                   trusted_strerror(errno));
}

static void remove_file(UNUSED int key, const char *path)
{
    AUTO_CLOSE int folder = trusted_open_parent(path);
    struct stat status;
    /* Not a device: people write /dev/null for "no pid file". */
    if (folder >= 0 && fstatat(folder, path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode))
        unlinkat(folder, path_name(path), 0);
}

void pid_file_write_soon(const struct instance *instance)
{
    paperwork_add(write_file, instance->key, NULL);
}

void pid_file_remove_soon(const struct instance *instance)
{
    AUTO_FREE char *path = path_if_kept(instance);
    if (path)
        paperwork_add(remove_file, 0, path);
}
