/*
 * gzip LOG: compresses the rotated files of a log.
 *
 * It may be killed at any step, or run twice at once: the plain file goes only after the
 * compressed one is on disk under its final name, and the next run redoes what was left.
 */
#include "src/os/file.h"
#include "src/os/log_archive.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

static bool deflate_file(int from, int to)
{
    static char block[128 * 1024];
    gzFile out = gzdopen(dup(to), "wb");
    if (!out)
        return false;
    ssize_t got;
    do
        got = read(from, block, sizeof block);
    while (got > 0 && gzwrite(out, block, got) == got);
    return gzclose(out) == Z_OK && got == 0;
}

static bool write_copy(int from, const struct stat *source, int folder, const char *name)
{
    unlinkat(folder, name, 0);
    AUTO_CLOSE int to = trusted_open_at(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (to < 0 || !deflate_file(from, to))
        return false;
    file_copy_access(to, source);
    futimens(to, (struct timespec[]){source->st_atim, source->st_mtim});
    return fsync(to) == 0;
}

static bool compress_archive(const struct log_archives *archives, int64_t number)
{
    int folder = archives->folder;
    AUTO_FREE char *plain = log_archive_name(archives, number, LOG_ARCHIVE_PLAIN);
    AUTO_FREE char *unfinished = log_archive_name(archives, number, LOG_ARCHIVE_GZIP_UNFINISHED);
    AUTO_FREE char *finished = log_archive_name(archives, number, LOG_ARCHIVE_GZIP);
    AUTO_CLOSE int from = trusted_open_at(folder, plain, O_RDWR, 0);
    struct stat source;
    if (from < 0 || flock(from, LOCK_EX) < 0 || fstat(from, &source) < 0)
        return errno == ENOENT;
    if (source.st_nlink == 0 || !S_ISREG(source.st_mode))
        return true;
    if (write_copy(from, &source, folder, unfinished) && faccessat(folder, plain, F_OK, 0) == 0 &&
        renameat(folder, unfinished, folder, finished) == 0)
        return unlinkat(folder, plain, 0) == 0 || errno == ENOENT;
    int cause = errno;
    unlinkat(folder, unfinished, 0);
    errno = cause;
    return cause == ENOENT; /* it fell out of log_retain meanwhile */
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: gzip LOG\n", stderr);
        return 2;
    }
    setpriority(PRIO_PROCESS, 0, 10);
    AUTO_LOG_ARCHIVES struct log_archives archives;
    int cause = log_archives_open(&archives, argv[1]) ? 0 : errno;
    for (size_t i = 0; i < archives.count; i++)
        if (!compress_archive(&archives, archives.numbers[i]))
            cause = errno;
    if (cause)
        fprintf(stderr, "cannot compress a rotated log: %s\n", trusted_strerror(cause));
    return cause != 0;
}
