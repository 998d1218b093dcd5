/* The last lines of instances' logs, and then the new ones. It prints nothing. */
#pragma once

#include "cli/logs/tail.h"
#include "src/base/json.h"

/* Ids of files that are no one instance's. */
#define LOG_ID_SHARED (-1)
#define LOG_ID_DAEMON (-2)

struct log_origin {
    const char *path;
    const char *name;
    int64_t id;
    bool is_error;
    bool is_live; /* false while the lines are from before the file was added */
};

struct log_follower_options {
    int64_t lines; /* how many old ones, of each file */
    bool skip_out;
    bool skip_error;
    bool old_lines_only;
    struct line_filter filter;
    /* A line comes with its newline, unless it is unfinished or a piece of a very long one. */
    void (*on_line)(void *context, const struct log_origin *origin, const char *line, size_t size);
    /* Optional: a sentence about lines that cannot be shown. */
    void (*on_notice)(void *context, const char *text);
    void *context;
};

struct log_follower;

struct log_follower *log_follower_new(const struct log_follower_options *options);
void log_follower_free(struct log_follower *follower);

/*
 * Takes an array of instances from `list` with detail, and hands on their old lines before it
 * returns. Files that it has already are left as they are. After the first dispatch, "old" is
 * what was written since then.
 */
void log_follower_add(struct log_follower *follower, const json_t *instances);
void log_follower_add_daemon(struct log_follower *follower);
/* The app's files are still followed, and go to the next instance that names them. */
void log_follower_note_deleted(struct log_follower *follower, const char *name);

/* For poll(): when it is readable, call log_follower_dispatch(). */
int log_follower_fd(const struct log_follower *follower);
/* Hands on a bounded batch of each file's new lines, without waiting. True if there may be more. */
bool log_follower_dispatch(struct log_follower *follower);
