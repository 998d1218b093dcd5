#include "daemon/supervise/process/pid_file.h"

#include "daemon/io/log/log.h"
#include "daemon/loop/background.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/reconcile/reconcile.h"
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
#define SYNC_LIMIT_MS 2000

struct sync_request {
    loop_fn *done;
    void *data;
    struct sync_request *next;
};

struct batch {
    struct pid_file *files;
    struct sync_request *requests;
};

/* It exists while it has changes. */
struct folder {
    struct batch gathering, writing;
    bool is_hung;
    int64_t gathering_since;
    struct timer *timer;
    UT_hash_handle hh;
    char path[];
};

static struct folder *folders;
static struct pid_file *pending;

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

static int write_file(const struct pid_file *file)
{
    char digits[16];
    int length = snprintf(digits, sizeof digits, "%d", file->pid);
    /* Not O_TRUNC, after which ext4 writes the file out at once. */
    AUTO_CLOSE int fd = trusted_open(file->path, O_WRONLY | O_CREAT, 0644);
    bool written = fd >= 0 && fd_write_all(fd, digits, length) &&
                   (lseek(fd, 0, SEEK_END) <= length || ftruncate(fd, length) == 0);
    return written ? 0 : errno;
}

static bool holds_pid(int folder, const char *name, pid_t pid)
{
    char digits[16] = "";
    AUTO_CLOSE int fd = trusted_open_at(folder, name, O_RDONLY, 0);
    return fd >= 0 && read(fd, digits, sizeof digits - 1) > 0 && strtol(digits, NULL, 10) == pid;
}

static void remove_file(const struct pid_file *file)
{
    AUTO_CLOSE int folder = trusted_open_parent(file->path);
    const char *name = path_name(file->path);
    struct stat status;
    /* Not a device: people write /dev/null for "no pid file". */
    if (folder >= 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode) && (!file->only_if_ours || holds_pid(folder, name, file->pid)))
        unlinkat(folder, name, 0);
}

static void write_batch(void *data)
{
    const struct folder *folder = data;
    struct pid_file *file;
    DL_FOREACH2 (folder->writing.files, file, batch_next) {
        if (file->remove)
            remove_file(file);
        else
            file->cause = write_file(file);
    }
}

static void answer_requests(struct batch *batch)
{
    struct sync_request *requests = batch->requests, *request, *next;
    batch->requests = NULL;
    LL_FOREACH_SAFE (requests, request, next) {
        request->done(request->data);
        free(request);
    }
}

static void on_overdue(void *data)
{
    struct folder *folder = data;
    folder->is_hung = true;
    answer_requests(&folder->writing);
    answer_requests(&folder->gathering);
}

static void begin_writing(struct folder *folder);

static void on_written(void *data)
{
    struct folder *folder = data;
    struct pid_file *file, *next;
    DL_FOREACH_SAFE2 (folder->writing.files, file, next, batch_next) {
        struct instance *instance = file->cause ? instance_by_key(file->key) : NULL;
        if (instance)
            event_emit(instance->app, instance, EVENT_WARNING, "cannot write %s: %s", file->path,
                       trusted_strerror(file->cause));
        DL_DELETE(pending, file);
        free(file->path);
        free(file);
    }
    struct batch written = folder->writing;
    folder->writing = (struct batch){0};
    folder->is_hung = false;
    if (!folder->gathering.files) {
        HASH_DEL(folders, folder);
        free(folder);
    } else if (folder->gathering.requests || !folder->timer) {
        begin_writing(folder);
    }
    answer_requests(&written);
}

static void begin_writing(struct folder *folder)
{
    timer_cancel(&folder->timer);
    if (folder->writing.files)
        return;
    folder->writing = folder->gathering;
    folder->gathering = (struct batch){0};
    background_run_within(NULL, SYNC_LIMIT_MS, write_batch, on_overdue, on_written, folder);
}

static void on_gathered(void *data)
{
    struct folder *folder = data;
    int64_t now = clock_steady_ms();
    if (reconcile_has_priority_over(folder->gathering_since))
        timer_set(&folder->timer, now + RECONCILE_LULL_MS, on_gathered, folder);
    else
        begin_writing(folder);
}

static struct folder *find_folder(const char *path)
{
    struct folder *folder;
    HASH_FIND_STR(folders, path, folder);
    return folder;
}

static void add_change(struct pid_file change)
{
    AUTO_FREE char *parent = path_parent(change.path);
    struct folder *folder = find_folder(parent);
    if (!folder) {
        size_t size = strlen(parent) + 1;
        folder = xcalloc(1, sizeof *folder + size);
        memcpy(folder->path, parent, size);
        HASH_ADD_STR(folders, path, folder);
    }
    if (!folder->gathering.files) {
        folder->gathering_since = clock_steady_ms();
        timer_set(&folder->timer, folder->gathering_since + RECONCILE_LULL_MS, on_gathered, folder);
    }
    struct pid_file *file = xmalloc(sizeof *file);
    *file = change;
    DL_APPEND2(folder->gathering.files, file, batch_prev, batch_next);
    DL_PREPEND(pending, file);
}

static void change_for(const struct instance *instance, bool remove)
{
    char *path = path_if_kept(instance);
    if (path)
        add_change(
            (struct pid_file){path, instance->process->tree.pid, remove, .key = instance->key});
}

void pid_file_write_soon(const struct instance *instance)
{
    change_for(instance, false);
}

void pid_file_remove_soon(const struct instance *instance)
{
    change_for(instance, true);
}

void pid_file_redo(const char *path, pid_t pid, bool remove)
{
    add_change((struct pid_file){xstrdup(path), pid, remove, .only_if_ours = true});
}

struct pid_file *pid_files_pending(void)
{
    return pending;
}

void pid_files_sync(const struct app_config *config, loop_fn *done, void *data)
{
    AUTO_FREE char *path = folders ? pid_file_path(config, 0) : NULL;
    AUTO_FREE char *parent = path ? path_parent(path) : NULL;
    struct folder *folder = parent ? find_folder(parent) : NULL;
    if (!folder || folder->is_hung) {
        done(data);
        return;
    }
    struct sync_request *request = xmalloc(sizeof *request);
    *request = (struct sync_request){done, data, NULL};
    struct batch *last = folder->gathering.files ? &folder->gathering : &folder->writing;
    LL_PREPEND(last->requests, request);
    begin_writing(folder);
}
