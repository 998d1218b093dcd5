#include "daemon/io/log/sink.h"

#include "daemon/io/log/compress.h"
#include "daemon/io/log/daemon_log.h"
#include "src/base/strlist.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/path.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define OPEN_FILES_MAX 32
#define SPARES 4
#define SWEEP_MS 1000

static struct log_sink *sinks;
static struct log_sink *open_files[OPEN_FILES_MAX];
static size_t open_file_count;
static int spares[SPARES]; /* so that running out of descriptors costs no output */
static size_t spare_count;
static bool some_are_unused;
static bool stdio_is_patient;
static uv_timer_t sweep_timer;
static struct strlist real_paths; /* sorted; made when asked for, and dropped when it may be old */

/* Opening and closing */

static void close_files(void)
{
    while (open_file_count > 0)
        fd_close(&open_files[--open_file_count]->fd);
}

static void hold_spares(void)
{
    while (spare_count < SPARES && (spares[spare_count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        spare_count++;
}

/* After a failure: whether it was for want of descriptors, and some are free now. */
static bool give_up_spares(void)
{
    if ((errno != EMFILE && errno != ENFILE) || spare_count + open_file_count == 0)
        return false;
    close_files();
    while (spare_count > 0)
        close(spares[--spare_count]);
    return true;
}

/* Unused sinks last until now, so that a restart finds its FIFO open and its trouble reported. */
static void sweep(UNUSED uv_timer_t *timer)
{
    close_files();
    hold_spares();
    if (!some_are_unused)
        return;
    some_are_unused = false;
    strlist_free(&real_paths);
    struct log_sink *sink, *next;
    HASH_ITER (hh, sinks, sink, next) {
        if (sink->writers > 0)
            continue;
        HASH_DEL(sinks, sink); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
        fd_close(&sink->fd);
        log_device_free(sink->device);
        free(sink);
    }
}

static void sweep_soon(void)
{
    if (!uv_is_active((uv_handle_t *)&sweep_timer))
        uv_timer_start(&sweep_timer, sweep, SWEEP_MS, 0);
}

static int open_path(const char *path, int stdio)
{
    return stdio >= 0 ? log_device_open_stdio(stdio) : log_open(path);
}

static bool open_sink(struct log_sink *sink)
{
    int stdio = log_device_stdio_number(sink->path);
    if (open_file_count == OPEN_FILES_MAX)
        close_files();
    sink->fd = open_path(sink->path, stdio);
    if (sink->fd < 0 && give_up_spares()) {
        sink->fd = open_path(sink->path, stdio);
        sweep_soon();
    }
    struct stat file;
    if (sink->fd < 0 || fstat(sink->fd, &file) < 0)
        return false;
    sink->cannot_rotate = false;
    sink->size = -1;
    bool is_device = stdio >= 0 || !S_ISREG(file.st_mode);
    if (is_device && !sink->device) {
        sink->device = log_device_new(sink->fd);
    } else if (!is_device && sink->device && sink->device->backlog.length == 0) {
        log_device_free(sink->device);
        sink->device = NULL;
    }
    /* A device stays open: closing a FIFO would end its reader. */
    if (S_ISREG(file.st_mode)) {
        open_files[open_file_count++] = sink;
        sweep_soon();
    }
    return true;
}

bool log_sink_prepare(struct log_sink *sink)
{
    struct stat file;
    if (sink->fd < 0 || fstat(sink->fd, &file) < 0 || file.st_nlink == 0) {
        if (sink->fd >= 0)
            close_files();
        fd_close(&sink->fd);
        if (!open_sink(sink) || fstat(sink->fd, &file) < 0)
            return false;
    }
    if (!sink->device && file.st_size != sink->size) {
        char last;
        sink->size = file.st_size;
        sink->mid_line =
            sink->size > 0 && pread(sink->fd, &last, 1, sink->size - 1) == 1 && last != '\n';
    }
    return true;
}

bool log_sink_create(struct log_sink *sink)
{
    bool was_open = sink->fd >= 0;
    sink->is_promised = false;
    strlist_free(&real_paths);
    if (!log_sink_prepare(sink))
        return false;
    if (!was_open && !sink->device)
        fd_close(&open_files[--open_file_count]->fd);
    return true;
}

bool log_sink_promise(struct log_sink *sink)
{
    struct stat file;
    if (!path_below(home_folder(), sink->path))
        return false;
    if (lstat(sink->path, &file) == 0)
        return S_ISREG(file.st_mode) && access(sink->path, W_OK) == 0;
    bool missing = errno == ENOENT;
    AUTO_FREE char *folder = path_parent(sink->path);
    sink->is_promised = missing && access(folder, W_OK | X_OK) == 0;
    return sink->is_promised;
}

void log_sink_rotate(struct log_sink *sink, const struct log_rotation *rotation)
{
    bool rotated = log_rotate(&sink->fd, sink->path, rotation->retain);
    if (!rotated && !sink->told_cannot_rotate)
        daemon_log("cannot rotate %s: %s", sink->path, trusted_strerror(errno));
    sink->told_cannot_rotate = sink->cannot_rotate = !rotated;
    sink->size = -1;
    if (sink->fd < 0)
        close_files();
    if (rotated && rotation->compress)
        log_compress_archives(sink->path);
}

/* Trouble */

size_t log_sink_drop(struct log_sink *sink, size_t size, int cause)
{
    if (!sink->trouble)
        daemon_log("cannot write %s: %s; its output is dropped until that changes", sink->path,
                   cause == EAGAIN ? "nothing reads it" : trusted_strerror(cause));
    sink->trouble = cause;
    sink->dropped += (int64_t)size;
    sink->last_writer = NULL;
    return size;
}

void log_sink_recover(struct log_sink *sink)
{
    if (sink->trouble)
        daemon_log("%s is being written again; %" PRId64 " bytes were dropped (%s)", sink->path,
                   sink->dropped, strerror(sink->trouble));
    sink->trouble = 0;
    sink->dropped = 0;
}

/* The table */

static struct log_sink *find(const char *path)
{
    struct log_sink *sink;
    HASH_FIND_STR(sinks, path, sink);
    return sink;
}

struct log_sink *log_sink_acquire(const char *path)
{
    if (log_device_stdio_number(path) == STDOUT_FILENO)
        path = "/dev/stdout";
    struct log_sink *sink = find(path);
    if (!sink) {
        size_t size = strlen(path) + 1;
        sink = xcalloc(1, sizeof *sink + size);
        sink->fd = -1;
        sink->is_patient = stdio_is_patient && log_device_stdio_number(path) >= 0;
        memcpy(sink->path, path, size);
        HASH_ADD_STR(sinks, path, sink);
    }
    strlist_free(&real_paths);
    sink->writers++;
    return sink;
}

void log_sink_release(struct log_sink *sink)
{
    if (--sink->writers == 0) {
        some_are_unused = true;
        sweep_soon();
    }
}

void log_sinks_init(uv_loop_t *loop, bool patient_stdio)
{
    stdio_is_patient = patient_stdio;
    hold_spares();
    uv_timer_init(loop, &sweep_timer);
    uv_unref((uv_handle_t *)&sweep_timer);
}

void log_sinks_reopen(void)
{
    close_files();
    for (struct log_sink *sink = sinks; sink; sink = sink->hh.next) {
        AUTO_CLOSE UNUSED int old_device = sink->fd;
        sink->fd = -1;
        /* A file that is there is opened by its next output. */
        if (sink->writers > 0 && (sink->device || access(sink->path, F_OK) < 0))
            log_sink_prepare(sink);
    }
    close_files();
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool log_sinks_have(const char *path)
{
    if (!sinks)
        return false;
    if (real_paths.count == 0) {
        for (const struct log_sink *sink = sinks; sink; sink = sink->hh.next) {
            AUTO_FREE char *real_path = realpath(sink->path, NULL);
            strlist_add(&real_paths, real_path ? real_path : sink->path);
        }
        qsort(real_paths.items, real_paths.count, sizeof(char *), compare_paths);
    }
    return find(path) ||
           bsearch(&path, real_paths.items, real_paths.count, sizeof(char *), compare_paths);
}
