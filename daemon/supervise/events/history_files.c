#include "daemon/supervise/events/history_files.h"

#include "daemon/io/log/log.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/trusted_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* An app has two files of this size, so one that keeps crashing pushes out only its own past. */
#define FILE_SIZE ((off_t)32 * 1024)

/* The version in the name stands for the format of the lines. */
static char *history_path(const char *name, bool older)
{
    AUTO_FREE char *stem = log_file_stem(name);
    return xasprintf("%s/events/%s.v1.%s", home_folder(), stem, older ? "old" : "jsonl");
}

void history_files_append(const char *name, const struct buf *lines)
{
    AUTO_FREE char *path = history_path(name, false);
    AUTO_CLOSE int fd = trusted_open(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (fd >= 0 && fd_write_all(fd, lines->data, lines->length) &&
        lseek(fd, 0, SEEK_CUR) > FILE_SIZE) {
        AUTO_FREE char *older = history_path(name, true);
        rename(path, older);
    }
}

static struct buf read_file(const char *name, bool older)
{
    struct buf text = {0};
    AUTO_FREE char *path = history_path(name, older);
    AUTO_CLOSE int fd = trusted_open(path, O_RDONLY, 0);
    if (fd >= 0)
        fd_read_all(fd, &text, 4 * FILE_SIZE);
    return text;
}

bool history_files_contain(const char *name, const struct buf *line)
{
    for (int older = 0; older <= 1; older++) {
        AUTO_BUF struct buf text = read_file(name, older);
        if (strstr(buf_str(&text), line->data))
            return true;
    }
    return false;
}

json_t *history_files_read(const char *name)
{
    json_t *events = json_array();
    for (int older = 1; older >= 0; older--) {
        AUTO_BUF struct buf text = read_file(name, older);
        struct error ignored;
        for (const char *at = buf_str(&text), *end; (end = strchr(at, '\n')); at = end + 1)
            json_array_append_new(events, json_read(at, end - at, &ignored));
    }
    return events;
}

void history_files_rename(const char *name, const char *new_name)
{
    for (int older = 0; older <= 1; older++) {
        AUTO_FREE char *from = history_path(name, older);
        AUTO_FREE char *to = history_path(new_name, older);
        rename(from, to);
    }
}

void history_files_remove(const char *name)
{
    for (int older = 0; older <= 1; older++) {
        AUTO_FREE char *path = history_path(name, older);
        unlink(path);
    }
}
