/*
 * inotify says at once when an open file grows or moves. A slow tick covers the rest: files that
 * do not exist yet, replaced folders, network file systems and used-up inotify limits.
 */
#include "cli/logs/follower.h"

#include "cli/logs/reader.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/path.h"
#include "src/os/trusted_file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <uthash.h>

#define TICK_NS (250L * 1000 * 1000)
/* Of a file that turns up later, with no way to tell what is new in it. */
#define LINES_OF_UNKNOWN_AGE 15

struct followed {
    UT_hash_handle hh;
    struct log_reader reader;
    struct log_origin origin;
    struct log_follower *follower;
    off_t stalled_at; /* where an unfinished line began at the last tick, or -1 */
    int watch;
    bool changed;
    bool owner_is_gone;
};

struct log_follower {
    struct log_follower_options options;
    struct followed *files;
    json_t *sizes; /* of the files in the home's logs folder, by path, at the first dispatch */
    time_t began;
    int epoll, inotify, timer;
    int unread; /* an eventfd, readable while a file may have more */
};

PRINTF_LIKE(2, 3)
static void notice(const struct log_follower *follower, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    if (follower->options.on_notice)
        follower->options.on_notice(follower->options.context, text);
}

static void on_line(struct log_reader *reader, const char *line, size_t size)
{
    struct followed *file = CONTAINER_OF(reader, struct followed, reader);
    const struct log_follower_options *options = &file->follower->options;
    if (line_filter_accepts(&options->filter, line, size))
        options->on_line(options->context, &file->origin, line, size);
}

static void watch_open_file(struct followed *file)
{
    int inotify = file->follower->inotify;
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", file->reader.fd);
    if (file->watch >= 0)
        inotify_rm_watch(inotify, file->watch);
    file->watch = inotify_add_watch(inotify, path, IN_MODIFY | IN_MOVE_SELF | IN_ATTRIB);
}

/* Adding files */

/* An app that starts later may add to a file that is there already. */
static void note_sizes(struct log_follower *follower)
{
    follower->sizes = json_object();
    AUTO_FREE char *folder = home_path("logs");
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        struct stat file;
        AUTO_FREE char *path = xasprintf("%s/%s", folder, entry->d_name);
        if (fstatat(dirfd(listing), entry->d_name, &file, 0) == 0)
            json_put_int(follower->sizes, path, file.st_size);
    }
    closedir(listing);
}

static off_t first_offset(const struct log_follower *follower, const struct log_reader *reader,
                          const struct stat *file)
{
    const struct line_filter *filter = &follower->options.filter;
    if (!follower->sizes)
        return tail_offset(reader->fd, file->st_size, follower->options.lines, filter);
    AUTO_FREE char *noted = home_path("logs"), *folder = path_parent(reader->path);
    if (text_equal(folder, noted))
        return json_get_int(follower->sizes, reader->path, 0);
    int64_t lines = file->st_mtime < follower->began ? 0 : LINES_OF_UNKNOWN_AGE;
    return tail_offset(reader->fd, file->st_size, lines, filter);
}

static void start_reading(struct followed *file)
{
    struct log_follower *follower = file->follower;
    struct stat state;
    file->origin.is_live = follower->sizes != NULL;
    if (log_reader_open(&file->reader, &state)) {
        file->reader.offset = first_offset(follower, &file->reader, &state);
        log_reader_read_to(&file->reader, state.st_size, follower->options.old_lines_only);
        if (follower->options.old_lines_only)
            fd_close(&file->reader.fd);
        else
            watch_open_file(file);
    } else if (errno != ENOENT) {
        notice(follower, "cannot read %s: %s", file->origin.path,
               errno == ESPIPE ? "it is not a file" : trusted_strerror(errno));
    }
    file->origin.is_live = file->changed = true;
}

static void add_file(struct log_follower *follower, struct log_origin origin)
{
    struct followed *file;
    HASH_FIND_STR(follower->files, origin.path, file);
    if (file) {
        if (file->owner_is_gone) {
            free((char *)file->origin.name);
            file->origin.name = xstrdup(origin.name);
            file->origin.id = origin.id;
        } else if (file->origin.id != origin.id) {
            file->origin.id = LOG_ID_SHARED;
        }
        file->owner_is_gone = false;
        return;
    }
    file = xcalloc(1, sizeof *file);
    file->origin = origin;
    file->origin.path = xstrdup(origin.path);
    file->origin.name = xstrdup(origin.name);
    file->reader = (struct log_reader){.path = file->origin.path, .fd = -1, .on_line = on_line};
    file->follower = follower;
    file->stalled_at = file->watch = -1;
    HASH_ADD_KEYPTR(hh, follower->files, file->origin.path, strlen(origin.path), file);
}

static void start_new_files(struct log_follower *follower)
{
    for (struct followed *file = follower->files; file; file = file->hh.next)
        if (!file->origin.is_live)
            start_reading(file);
    eventfd_write(follower->unread, 1);
}

/* Here /dev/stdout would be our own output. */
static const char *readable_path(const json_t *instance, const char *member)
{
    const char *path = json_get_str(instance, member);
    bool is_device = path && (text_starts_with(path, "/proc/") ||
                              (text_starts_with(path, "/dev/") && !strstr(path, "/shm/")));
    return is_device ? NULL : path;
}

static void add_instance(struct log_follower *follower, const json_t *instance)
{
    const struct log_follower_options *options = &follower->options;
    const char *name = json_get_str(instance, "name");
    const char *out = readable_path(instance, "out_log");
    const char *error = readable_path(instance, "error_log");
    const char *combined = readable_path(instance, "combined_log");
    int64_t id = json_get_int(instance, "id", 0);
    out = options->skip_out ? NULL : out;
    error = options->skip_error ? NULL : error;
    if (combined && !options->skip_out && !options->skip_error && (!out || !error)) {
        out = combined;
        error = NULL;
    }
    if (out)
        add_file(follower, (struct log_origin){.path = out, .name = name, .id = id});
    if (error)
        add_file(follower,
                 (struct log_origin){.path = error, .name = name, .id = id, .is_error = true});
    if (!out && !error && !follower->sizes && json_get_int(instance, "index", 0) == 0)
        notice(follower, "%s writes that output to no file", name);
}

void log_follower_add(struct log_follower *follower, const json_t *instances)
{
    for (size_t i = 0; i < json_array_size(instances); i++)
        add_instance(follower, json_array_get(instances, i));
    start_new_files(follower);
}

void log_follower_add_daemon(struct log_follower *follower)
{
    AUTO_FREE char *path = home_path("pm.log");
    add_file(follower, (struct log_origin){.path = path, .name = "pm", .id = LOG_ID_DAEMON});
    start_new_files(follower);
}

void log_follower_note_deleted(struct log_follower *follower, const char *name)
{
    for (struct followed *file = follower->files; file; file = file->hh.next)
        file->owner_is_gone |= text_equal(file->origin.name, name);
}

/* Following */

static void take_events(struct log_follower *follower)
{
    char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
    ssize_t size = read(follower->inotify, events, sizeof events);
    /* Watches on files give events without names, so all have one size. */
    for (ssize_t i = 0; i < size / (ssize_t)sizeof(struct inotify_event); i++) {
        int watch = ((const struct inotify_event *)events)[i].wd;
        for (struct followed *file = follower->files; file; file = file->hh.next)
            file->changed |= file->watch == watch;
    }
}

static void advance(struct followed *file, bool ticked)
{
    struct log_reader *reader = &file->reader;
    enum log_progress progress =
        log_reader_step(reader, ticked && file->stalled_at == reader->offset);
    if (progress != LOG_CAUGHT_UP)
        file->stalled_at = -1;
    else if (ticked)
        file->stalled_at = reader->has_unfinished_line ? reader->offset : -1;
    if (progress == LOG_NEW_FILE)
        watch_open_file(file);
    if (reader->fell_behind)
        notice(file->follower, "%s was rotated faster than it was read; lines may be missing here",
               reader->path);
    reader->fell_behind = false;
    file->changed = progress != LOG_CAUGHT_UP;
}

bool log_follower_dispatch(struct log_follower *follower)
{
    if (!follower->sizes)
        note_sizes(follower);
    uint64_t count;
    eventfd_read(follower->unread, &count);
    bool ticked = read(follower->timer, &count, sizeof count) > 0, more = false;
    take_events(follower);
    for (struct followed *file = follower->files; file; file = file->hh.next) {
        if (file->changed || ticked)
            advance(file, ticked);
        more |= file->changed;
    }
    if (more)
        eventfd_write(follower->unread, 1);
    return more;
}

int log_follower_fd(const struct log_follower *follower)
{
    return follower->epoll;
}

struct log_follower *log_follower_new(const struct log_follower_options *options)
{
    struct log_follower *follower = xcalloc(1, sizeof *follower);
    follower->options = *options;
    follower->began = time(NULL);
    follower->epoll = follower->inotify = follower->timer = follower->unread = -1;
    if (options->old_lines_only)
        return follower;
    follower->epoll = epoll_create1(EPOLL_CLOEXEC);
    follower->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    follower->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    follower->unread = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    timerfd_settime(follower->timer, 0, &(struct itimerspec){{0, TICK_NS}, {0, TICK_NS}}, NULL);
    struct epoll_event readable = {.events = EPOLLIN};
    epoll_ctl(follower->epoll, EPOLL_CTL_ADD, follower->unread, &readable);
    epoll_ctl(follower->epoll, EPOLL_CTL_ADD, follower->inotify, &readable);
    epoll_ctl(follower->epoll, EPOLL_CTL_ADD, follower->timer, &readable);
    return follower;
}

void log_follower_free(struct log_follower *follower)
{
    if (!follower)
        return;
    struct followed *file = follower->files;
    HASH_CLEAR(hh, follower->files);
    for (struct followed *next; file; file = next) {
        next = file->hh.next;
        fd_close(&file->reader.fd);
        free((char *)file->origin.path);
        free((char *)file->origin.name);
        free(file);
    }
    json_decref(follower->sizes);
    fd_close(&follower->epoll);
    fd_close(&follower->inotify);
    fd_close(&follower->timer);
    fd_close(&follower->unread);
    free(follower);
}
