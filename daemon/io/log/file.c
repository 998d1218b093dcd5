#include "daemon/io/log/file.h"

#include "daemon/io/log/alias.h"
#include "daemon/io/log/device.h"
#include "daemon/io/log/pipe.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/path.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORD_MAX ((int64_t)LOG_LINE_MAX * 8)
#define READER_PATIENCE_MS 2000
#define SLOW_WRITE_MS 100
#define SLOW_WRITE_MAX ((size_t)64 * 1024)
#define SPARES 4
#define TRIES_FOR_A_DESCRIPTOR 20

/* Opening */

static atomic_int spares[SPARES]; /* 0 for none */

void log_files_hold_spares(void)
{
    for (int i = 0, fd; i < SPARES; i++)
        if (!spares[i] && (fd = open("/", O_PATH | O_CLOEXEC)) >= 0)
            spares[i] = fd;
}

static void close_spares(void)
{
    for (int i = 0, fd; i < SPARES; i++)
        if ((fd = atomic_exchange(&spares[i], 0)))
            close(fd);
}

static int open_path(const char *path, int stdio)
{
    for (int tries = 1;; tries++) {
        int fd = stdio >= 0 ? log_device_open_stdio(stdio) : log_open(path);
        if (fd >= 0 || (errno != EMFILE && errno != ENFILE) || tries == TRIES_FOR_A_DESCRIPTOR)
            return fd;
        close_spares();
        /* Another thread may be using them. */
        poll(NULL, 0, tries - 1);
    }
}

static bool is_in_home(const char *path)
{
    return path_below(home_folder(), path);
}

/* Catches up with what others did: replaced the file, emptied it or added to it. */
static bool inspect(struct log_file *file)
{
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) < 0)
        return false;
    file->is_regular = S_ISREG(status.st_mode);
    file->is_device = !file->is_regular || log_device_stdio_number(file->path) >= 0;
    bool is_new = file->inode != (uint32_t)status.st_ino;
    file->inode = (uint32_t)status.st_ino;
    if (file->is_device)
        return true;
    if (is_new)
        log_alias_add_opened(file->path, file->fd);
    if (is_new || status.st_size != file->size) {
        char last;
        file->size = status.st_size;
        file->mid_line =
            file->size > 0 && pread(file->fd, &last, 1, file->size - 1) == 1 && last != '\n';
    }
    return true;
}

bool log_file_reopen(struct log_file *file)
{
    /* Closed last, so that a FIFO is never without a writer. */
    AUTO_CLOSE UNUSED int old = file->fd;
    int stdio = log_device_stdio_number(file->path);
    if (!file->inode && stdio < 0 && !is_in_home(file->path))
        log_alias_add_expected(file->path);
    file->fd = open_path(file->path, stdio);
    file->cannot_rotate = false;
    return inspect(file);
}

static bool make_open(struct log_file *file)
{
    struct stat status;
    return (file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_nlink > 0) ||
           log_file_reopen(file);
}

void log_file_close_if_regular(struct log_file *file)
{
    if (file->is_regular)
        fd_close(&file->fd);
}

/* Creating a file costs more than starting an app, so one in the home is only looked at. */
static bool is_plainly_writable(const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        return S_ISREG(status.st_mode) && access(path, W_OK) == 0;
    bool missing = errno == ENOENT;
    AUTO_FREE char *folder = path_parent(path);
    return missing && access(folder, W_OK | X_OK) == 0;
}

bool log_file_check(const char *path)
{
    struct stat status;
    if (log_device_stdio_number(path) >= 0 || (is_in_home(path) && is_plainly_writable(path)))
        return true;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return access(path, W_OK) == 0;
    log_alias_add_expected(path);
    AUTO_CLOSE int fd = open_path(path, -1);
    if (fd >= 0)
        log_alias_add_opened(path, fd);
    return fd >= 0;
}

bool log_file_empty(struct log_file *file)
{
    struct stat status;
    if (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        return true;
    AUTO_CLOSE int fd = trusted_open(file->path, O_WRONLY, 0);
    if (fd < 0)
        return errno == ENOENT;
    log_alias_add_opened(file->path, fd);
    if (file->is_abandoned || ftruncate(fd, 0) < 0)
        return false;
    return file->fd < 0 || inspect(file);
}

/* Writing */

/* How much of the text belongs in the present file. */
static size_t share_before_rotation(const struct log_file *file, int64_t max_size, const char *text,
                                    size_t size)
{
    int64_t room = max_size - file->size;
    if (max_size <= 0 || file->is_device || file->cannot_rotate || (int64_t)size <= room)
        return size;
    const char *end = room > 0 ? memrchr(text, '\n', room) : NULL;
    if (end)
        return end + 1 - text;
    /* A file runs over to keep a line whole, but not for an endless one. */
    if (file->size > 0 && (!file->mid_line || -room > (int64_t)LOG_LINE_MAX))
        return 0;
    end = memchr(text, '\n', size);
    return end ? (size_t)(end + 1 - text) : size;
}

static bool rotate(struct log_file *file, struct log_write *write)
{
    if (log_rotate(&file->fd, file->path, write->writer.rotation.retain)) {
        write->rotated = true;
    } else {
        write->rotation_error = errno;
        file->cannot_rotate = true;
    }
    file->size = -1;
    return inspect(file) || log_file_reopen(file);
}

/* Once given up on, a reader gets no more time until it takes something. */
static ssize_t write_to_device(struct log_file *file, const char *text, size_t size)
{
    int patience_ms = file->is_patient ? -1 : file->is_unread ? 0 : READER_PATIENCE_MS;
    ssize_t wrote = log_device_write(file->fd, text, size, patience_ms);
    file->is_unread = wrote < 0;
    return wrote;
}

/* A slow disk gets short writes, so that it is not mistaken for one that hangs. */
static ssize_t write_to_disk(struct log_file *file, const char *text, size_t size)
{
    const char *end =
        file->is_slow && size > SLOW_WRITE_MAX ? memrchr(text, '\n', SLOW_WRITE_MAX) : NULL;
    int64_t began = clock_steady_ms();
    ssize_t wrote = write(file->fd, text, end ? (size_t)(end + 1 - text) : size);
    file->is_slow = clock_steady_ms() - began >= SLOW_WRITE_MS;
    return wrote;
}

/* Returns how much could not be written. */
static size_t append(struct log_file *file, struct log_write *write, int64_t max_size,
                     const char *text, size_t size)
{
    while (size > 0 && !file->is_abandoned) {
        size_t share = share_before_rotation(file, max_size, text, size);
        if (share == 0) {
            if (!rotate(file, write))
                break;
            continue;
        }
        ssize_t wrote = (file->is_device ? write_to_device : write_to_disk)(file, text, share);
        if (wrote <= 0)
            break;
        file->has_progressed = true;
        file->size += wrote;
        file->mid_line = text[wrote - 1] != '\n';
        text += wrote;
        size -= wrote;
    }
    return size;
}

/* Half a record, left by a kill or a full disk, would make the file invalid JSON. */
static void remove_cut_record(struct log_file *file, const char *record_start)
{
    char block[4096];
    int64_t start = file->size;
    for (const char *newline = NULL; !newline && start > 0;) {
        ssize_t size = start < (int64_t)sizeof block ? start : (ssize_t)sizeof block;
        if (file->size - start > RECORD_MAX || pread(file->fd, block, size, start - size) != size)
            return;
        newline = memrchr(block, '\n', size);
        start -= newline ? block + size - (newline + 1) : size;
    }
    ssize_t size = pread(file->fd, block, strlen(record_start), start);
    if (size > 0 && memcmp(block, record_start, size) == 0 && ftruncate(file->fd, start) == 0) {
        file->size = start;
        file->mid_line = false;
    }
}

/* A write that a kill or a full disk cut short ends with a page. */
static bool ends_in_cut_write(const struct log_file *file)
{
    return file->mid_line && !file->is_device && !file->last_writer && file->size % 4096 == 0;
}

/* After a kill, the write that was cut is repeated from its start. */
static bool continues_line(const struct log_file *file, const struct log_writer *writer)
{
    if (file->written || !writer->inherited)
        return file->last_writer == writer->id;
    return writer->is_alone && !ends_in_cut_write(file);
}

static size_t write_opened(struct log_file *file, struct log_write *write)
{
    const struct log_writer *writer = &write->writer;
    if (writer->record_start && ends_in_cut_write(file))
        remove_cut_record(file, writer->record_start);
    bool interrupts = file->mid_line && (writer->record_start || !continues_line(file, writer));
    size_t skipped = file->mid_line && !interrupts ? write->stamp : 0;
    file->written = true;
    if (interrupts && append(file, write, 0, "\n", 1) > 0)
        return write->size;
    return append(file, write, writer->rotation.max_size, write->text + skipped,
                  write->size - skipped);
}

bool log_file_write(struct log_file *file, struct log_write *write)
{
    write->dropped = make_open(file) ? write_opened(file, write) : write->size;
    file->last_writer = write->dropped ? 0 : write->writer.id;
    return write->dropped == 0;
}
