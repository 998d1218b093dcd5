/*
 * Copies apps' output from pipes to files.
 *
 * The daemon may be killed between any two instructions. The pipes outlive it, so bytes leave a
 * pipe only once they are in the file.
 *
 * They pass from a pipe, when its stream decides, through an output that formats them, to the queue
 * of each of its sinks. A background thread takes them from there to the file: nothing that the
 * loop calls here waits for a filesystem.
 */
#pragma once

#include "src/config/app_config.h"

/* Where one instance's output goes. Allocated and absolute; `both` is NULL unless asked for. */
struct log_paths {
    char *out;
    char *error;
    char *both;
};

struct log_capture;

struct log_hooks {
    /* That much of a capture's output could not be written. */
    void (*dropped)(void *owner, size_t size);
};

/* Who hears of a capture after its process has gone. */
struct log_orphan_events {
    void (*dropped)(void *data, size_t size);
    void (*closed)(void *data);
};

/* `problem` is NULL if it worked. */
typedef void log_done_fn(void *data, const char *problem);

/* With `to_stdio`, as in a container, the default paths are /dev/stdout and /dev/stderr. */
void log_init(const struct log_hooks *hooks, bool to_stdio);

void log_paths_resolve(struct log_paths *paths, const struct app_config *config, int id);
void log_paths_free(struct log_paths *paths);
/* The app's name as a file name: two names never give the same one. Allocated. */
char *log_file_stem(const char *app_name);

/*
 * Starts copying from the read ends `pipes` (stdout, stderr), and takes them over. What cannot be
 * written is dropped, and `owner`, if any, is told. If the pipes cannot be watched, a `fresh`
 * capture gives NULL and leaves them alone; one inherited from the last daemon is kept.
 */
struct log_capture *log_capture_begin(const struct app_config *config, int id, const int pipes[2],
                                      bool fresh, void *owner, struct error *error);
/* A file is created by its first output, or else by the work that this starts. */
void log_capture_create_files(struct log_capture *capture);
/*
 * Starts to copy what is in the pipes now, an unfinished last line too. Not for a handover to the
 * next daemon, which finishes that line.
 */
void log_capture_flush(struct log_capture *capture);
/* Adds text to the stdout log as if the app had written it. */
void log_capture_add(struct log_capture *capture, const char *text, size_t size);
/* Flushes, and adds the last lines that this capture got on stderr, or else on stdout. */
void log_capture_last_lines(struct log_capture *capture, size_t most, struct strlist *lines);
/* Frees it once its pipes have ended and are copied, perhaps at once, and then calls `closed`. */
void log_capture_release(struct log_capture *capture, const struct log_orphan_events *orphan_events,
                         void *data);

/*
 * Calls `done`, perhaps at once, when the app's log files exist and hold what has been flushed; or
 * after a few seconds if they still do not.
 */
void log_sync(const char *app_name, void (*done)(void *data), void *data);
/*
 * Takes no more from the pipes, and calls `done`, perhaps at once, when the writes under way have
 * ended or hang. Hand over within `done`: if it returns, the copying goes on.
 */
void log_prepare_handover(void (*done)(void *data), void *data);
/*
 * Before the daemon exits for good, outside of the loop's callbacks: runs the loop for as long as
 * slow disks and readers keep taking what is left.
 */
void log_finish(void);

/* For a background thread, before a start: whether these logs can be written. */
bool log_paths_check(const struct log_paths *paths, struct error *error);
/* For any thread: whether pm writes this path, or made it by rotating one. */
bool log_is_own_file(const char *path);

/* Creates the logs that are missing and reopens the devices, and the daemon's log. */
void log_reopen_all(void);
/* The same, and calls `done` once nothing is being written to a file that was moved before. */
void log_reopen_all_then(log_done_fn *done, void *data);
/* Empties a file after the writes that are queued for it. `done` may be called at once. */
void log_truncate(const char *path, log_done_fn *done, void *data);

/* Takes over `fd` if it is a FIFO that the last daemon had open. */
bool log_adopt_fifo(int fd);
/* Closes those, once the captures that have been begun have opened their own. */
void log_replace_adopted_fifos(void);
