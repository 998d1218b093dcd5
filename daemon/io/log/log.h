/*
 * Copies apps' output from pipes to files.
 *
 * The daemon may be killed between any two instructions. The pipes outlive it, so bytes leave a
 * pipe only once they are in the file.
 *
 * They pass from a pipe, when its stream decides, through an output that formats them, to a writer
 * for each of its sinks.
 */
#pragma once

#include "src/config/app_config.h"

#include <uv.h>

/* Where one instance's output goes. Allocated and absolute; `both` is NULL unless asked for. */
struct log_paths {
    char *out;
    char *error;
    char *both;
};

struct log_capture;

struct log_hooks {
    /* Runs a helper in the background and calls `done` when it ends. */
    void (*run_helper)(char *const argv[], void (*done)(void *data, bool ok), void *data);
    /* That much of a capture's output could not be written. */
    void (*dropped)(void *owner, size_t size);
};

/* With `to_stdio`, as in a container, the default paths are /dev/stdout and /dev/stderr. */
void log_init(const struct log_hooks *hooks, bool to_stdio);

void log_paths_resolve(struct log_paths *paths, const struct app_config *config, int id);
void log_paths_free(struct log_paths *paths);
/* The app's name as a file name: two names never give the same one. Allocated. */
char *log_file_stem(const char *app_name);

/*
 * Starts copying from the read ends `pipes` (stdout, stderr), and takes them over. Creates the
 * files and their folders. If that fails, `fresh` captures give NULL and leave the pipes alone;
 * those inherited from the last daemon carry on, and tell `owner`, if any, what they drop.
 */
struct log_capture *log_capture_begin(const struct app_config *config, int id, const int pipes[2],
                                      bool fresh, void *owner, struct error *error);
/* A file in the home is only checked at first. Its first output creates it, or else this does. */
void log_capture_create_files(struct log_capture *capture);
/*
 * Copies what is in the pipes now, an unfinished last line too. Not for a handover to the next
 * daemon, which finishes that line.
 */
void log_capture_flush(struct log_capture *capture);
/* Adds text to the stdout log as if the app had written it. */
void log_capture_add(struct log_capture *capture, const char *text, size_t size);
/* Flushes, and adds the last lines that this capture got on stderr, or else on stdout. */
void log_capture_last_lines(struct log_capture *capture, size_t most, struct strlist *lines);
/*
 * Frees it once its pipes have ended and are copied, and then calls `closed`. After a flush that is
 * before it returns, unless they still have a writer (treekill off) or a slow reader.
 */
void log_capture_release(struct log_capture *capture, void (*closed)(void *data), void *data);
/* Before the daemon exits for good: waits for slow readers of devices, while they keep reading. */
void log_finish(void);

/*
 * Calls `done`, perhaps at once, when the app's log files exist and hold what its ended processes
 * wrote; or when that has been given up on.
 */
void log_sync(const char *app_name, void (*done)(void *data), void *data);
/* For a background thread, before a start: whether these logs can be written. */
bool log_paths_check(const struct log_paths *paths, struct error *error);

/* Reopens every file by its path, the daemon's log too. */
void log_reopen_all(void);
bool log_truncate(const char *path, struct error *error);
/* Whether pm writes this path, or made it by rotating one. */
bool log_is_own_file(const char *path);
