/*
 * The files that rotation makes of a log: app.log.000001, app.log.000002.gz and so on.
 *
 * Numbers only go up, so a rotation is one rename and a name never changes its meaning. They
 * always start with 0, which tells them from another tool's app.log.1 or app.log.20270102.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum log_archive_form {
    LOG_ARCHIVE_PLAIN,
    LOG_ARCHIVE_GZIP_UNFINISHED,
    LOG_ARCHIVE_GZIP,
    LOG_ARCHIVE_FORMS
};

struct log_archives {
    int folder;
    char *log_name;
    int64_t *numbers; /* oldest first, each once */
    size_t count;
};

#define AUTO_LOG_ARCHIVES __attribute__((cleanup(log_archives_close)))

/* Lists those of the log at `path`, which lie beside its target if it is a link. Sets errno. */
bool log_archives_open(struct log_archives *archives, const char *path);
void log_archives_close(struct log_archives *archives);
/* Allocated, and relative to the folder. */
char *log_archive_name(const struct log_archives *archives, int64_t number,
                       enum log_archive_form form);
/* Where the part that rotation added to a name starts, or NULL. */
const char *log_archive_suffix(const char *name);
