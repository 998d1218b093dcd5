#include "daemon/io/log/rotate.h"

#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/log_archive.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int open_with_mode(const char *path, mode_t mode)
{
    /* A deleted home must not come back as an ordinary folder, open to all. */
    if (text_starts_with(path, home_folder()))
        mkdir(home_folder(), 0700);
    /* Reading shows whether the last line is finished, and lets a FIFO open with no reader. */
    int fd = trusted_open(path, O_RDWR | O_APPEND | O_CREAT, mode);
    if (fd < 0 && errno == EACCES)
        fd = trusted_open(path, O_WRONLY | O_APPEND | O_CREAT, mode);
    return fd;
}

int log_open(const char *path)
{
    return open_with_mode(path, 0644);
}

static void delete_archive(const struct log_archives *archives, int64_t number)
{
    for (int form = 0; form < LOG_ARCHIVE_FORMS; form++) {
        AUTO_FREE char *name = log_archive_name(archives, number, form);
        unlinkat(archives->folder, name, 0);
    }
}

static bool archive(const char *path, const struct stat *file, int64_t retain)
{
    AUTO_LOG_ARCHIVES struct log_archives archives;
    struct stat named;
    if (!log_archives_open(&archives, path) ||
        fstatat(archives.folder, archives.log_name, &named, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (!file_is_same(&named, file))
        return true; /* something else has rotated it */
    int64_t number = archives.count ? archives.numbers[archives.count - 1] + 1 : 1;
    AUTO_FREE char *name = log_archive_name(&archives, number, LOG_ARCHIVE_PLAIN);
    if (renameat(archives.folder, archives.log_name, archives.folder, name) < 0)
        return false;
    for (size_t i = 0; i <= archives.count && (int64_t)(archives.count - i) >= retain; i++)
        delete_archive(&archives, i < archives.count ? archives.numbers[i] : number);
    return true;
}

bool log_rotate(int *fd, const char *path, int64_t retain)
{
    struct stat old, new;
    if (fstat(*fd, &old) < 0 || !archive(path, &old, retain))
        return false;
    fd_close(fd);
    *fd = open_with_mode(path, old.st_mode & ACCESSPERMS);
    if (*fd < 0 || fstat(*fd, &new) < 0)
        return false;
    if (file_is_same(&old, &new) && new.st_size > 0) {
        errno = EBUSY; /* the path leads to the file, but is not a name that can be changed */
        return false;
    }
    if (S_ISREG(new.st_mode) && new.st_size == 0)
        file_copy_access(*fd, &old);
    return true;
}
