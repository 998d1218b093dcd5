#include "cli/logs/reader.h"

#include "src/os/file.h"
#include "src/os/log_archive.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define BATCH ((size_t)64 * 1024)

static bool take_file(struct log_reader *reader, int fd, struct stat *file)
{
    if (fd < 0)
        return false;
    if (fstat(fd, file) < 0 || !S_ISREG(file->st_mode)) {
        close(fd);
        errno = ESPIPE;
        return false;
    }
    fd_close(&reader->fd);
    reader->fd = fd;
    reader->offset = 0;
    return true;
}

bool log_reader_open(struct log_reader *reader, struct stat *file)
{
    /* Opening a FIFO even briefly would disturb its writer. */
    if (stat(reader->path, file) == 0 && !S_ISREG(file->st_mode)) {
        errno = ESPIPE;
        return false;
    }
    return take_file(reader, trusted_open(reader->path, O_RDONLY, 0), file);
}

static size_t read_at_offset(const struct log_reader *reader, char *text, size_t most, off_t end)
{
    off_t left = end - reader->offset;
    ssize_t got = pread(reader->fd, text, left < (off_t)most ? (size_t)left : most, reader->offset);
    return got > 0 ? got : 0;
}

/* Returns whether it got any further. */
static bool read_batch(struct log_reader *reader, off_t end, bool unfinished_too)
{
    static char text[TAIL_LINE_MAX + 1];
    size_t size = reader->offset < end ? read_at_offset(reader, text, BATCH, end) : 0;
    if (size == BATCH && !memchr(text, '\n', size))
        size = read_at_offset(reader, text, TAIL_LINE_MAX, end);
    text[size] = '\0';
    size_t done = 0;
    for (const char *newline; (newline = memchr(text + done, '\n', size - done));) {
        size_t length = newline + 1 - (text + done);
        reader->on_line(reader, text + done, length);
        done += length;
    }
    if (done == 0 && size > 0 && (unfinished_too || size == TAIL_LINE_MAX)) {
        reader->on_line(reader, text, size);
        done = size;
    }
    reader->offset += (off_t)done;
    reader->has_unfinished_line = done == 0 && size > 0;
    return done > 0;
}

void log_reader_read_to(struct log_reader *reader, off_t end, bool unfinished_too)
{
    while (read_batch(reader, end, unfinished_too))
        continue;
}

static bool stat_archive(const struct log_archives *archives, size_t index,
                         enum log_archive_form form, struct stat *file)
{
    AUTO_FREE char *name = log_archive_name(archives, archives->numbers[index], form);
    return fstatat(archives->folder, name, file, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_newer(const struct stat *a, const struct stat *b)
{
    return a->st_mtim.tv_sec != b->st_mtim.tv_sec ? a->st_mtim.tv_sec > b->st_mtim.tv_sec
                                                  : a->st_mtim.tv_nsec > b->st_mtim.tv_nsec;
}

/* The index of the first archive that was written after `done`, which may be one of them. */
static size_t first_archive_after(const struct log_archives *archives, const struct stat *done)
{
    size_t first = archives->count;
    for (size_t i = archives->count; i-- > 0;) {
        struct stat file;
        if (!stat_archive(archives, i, LOG_ARCHIVE_PLAIN, &file) &&
            !stat_archive(archives, i, LOG_ARCHIVE_GZIP, &file))
            continue;
        if (file_is_same(&file, done))
            return i + 1;
        if (is_newer(&file, done))
            first = i;
    }
    return first;
}

/* The live file is opened first: if it is rotated meanwhile, it is among the archives. */
static bool open_successor(struct log_reader *reader, const struct stat *done)
{
    struct stat file;
    if (!log_reader_open(reader, &file))
        return false;
    AUTO_LOG_ARCHIVES struct log_archives archives;
    log_archives_open(&archives, reader->path);
    size_t first = first_archive_after(&archives, done);
    if (first == 0 && archives.count > 0 && done->st_nlink == 0)
        reader->fell_behind = true;
    for (size_t i = first; i < archives.count; i++) {
        AUTO_FREE char *name = log_archive_name(&archives, archives.numbers[i], LOG_ARCHIVE_PLAIN);
        if (take_file(reader, trusted_open_at(archives.folder, name, O_RDONLY, 0), &file))
            break;
        reader->fell_behind = true;
    }
    return true;
}

enum log_progress log_reader_step(struct log_reader *reader, bool unfinished_too)
{
    struct stat named, file;
    if (reader->fd < 0)
        return log_reader_open(reader, &file) ? LOG_NEW_FILE : LOG_CAUGHT_UP;
    /* Once its successor has something in it, this file has all that it will ever get. */
    bool name_has_text = stat(reader->path, &named) == 0 && named.st_size > 0;
    if (fstat(reader->fd, &file) < 0)
        return LOG_CAUGHT_UP;
    bool superseded = name_has_text && !file_is_same(&named, &file);
    if (file.st_size < reader->offset)
        reader->offset = 0;
    if (read_batch(reader, file.st_size, unfinished_too || superseded))
        return LOG_MORE;
    return superseded && open_successor(reader, &file) ? LOG_NEW_FILE : LOG_CAUGHT_UP;
}
