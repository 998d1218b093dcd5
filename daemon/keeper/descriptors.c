#include "daemon/keeper/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIMIT_CAP (1 << 20)
#define TABLE_PRESIZE 8191

static struct intlist left_open, claimed;

static struct intlist list_open(int first)
{
    struct intlist open_fds = {0};
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return open_fds;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(folder))
            intlist_add(&open_fds, fd);
    }
    closedir(folder);
    return open_fds;
}

void descriptors_reserve(void)
{
    AUTO_INTLIST struct intlist inherited = list_open(FD_NULL);
    for (size_t i = 0; i < inherited.count; i++)
        close(inherited.items[i]);
    /* This also fills a closed 0, 1 or 2. */
    for (int fd = 0; fd >= 0 && fd < FD_FIRST_FREE - 1;)
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
}

bool descriptors_install(int fd, enum fixed_fd number)
{
    if (fd < 0)
        return false;
    dup3(fd, (int)number, O_CLOEXEC);
    close(fd);
    return true;
}

int descriptors_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)MIN(limit.rlim_cur, LIMIT_CAP);
}

bool descriptors_scarce(int fd)
{
    return fd >= descriptors_limit() - DESCRIPTORS_HELD_BACK;
}

int64_t descriptors_raise_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t original = (int64_t)limit.rlim_cur;
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, LIMIT_CAP));
    setrlimit(RLIMIT_NOFILE, &limit);
    return original;
}

void descriptors_make_room(void)
{
    int high = fcntl(FD_NULL, F_DUPFD_CLOEXEC, MIN(TABLE_PRESIZE, descriptors_limit() - 1));
    if (high >= 0)
        close(high);
}

void descriptors_keep_across_exec(bool keep)
{
    /* With every descriptor in use, listing them needs one more. */
    close(FD_STAGING);
    AUTO_INTLIST struct intlist open_fds = list_open(FD_NULL);
    dup3(FD_NULL, FD_STAGING, O_CLOEXEC);
    for (size_t i = 0; i < open_fds.count; i++)
        fcntl(open_fds.items[i], F_SETFD, keep ? 0 : FD_CLOEXEC);
}

void descriptors_take_stock(void)
{
    close(FD_STAGING);
    left_open = list_open(FD_FIRST_FREE);
    intlist_sort(&left_open);
    for (int fd = FD_STAGING; fd < FD_FIRST_FREE; fd++)
        dup3(FD_NULL, fd, O_CLOEXEC);
}

int64_t descriptors_identity(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (int64_t)status.st_ino : -1;
}

int descriptors_claim(int fd, int64_t identity)
{
    if (!intlist_contains(&left_open, fd) || descriptors_identity(fd) != identity)
        return -1;
    intlist_add(&claimed, fd);
    return fd;
}

void descriptors_close_unclaimed(bool (*wanted)(int fd))
{
    intlist_sort(&claimed);
    for (size_t i = 0; i < left_open.count; i++) {
        int fd = left_open.items[i];
        if (!intlist_contains(&claimed, fd) && !wanted(fd))
            close(fd);
    }
    intlist_free(&left_open);
    intlist_free(&claimed);
}

bool descriptors_drop_all(void)
{
    if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0)
        return true;
    /* Before Linux 5.9. */
    if (unshare(CLONE_FILES) < 0)
        return false;
    close(FD_NULL);
    AUTO_INTLIST struct intlist open_fds = list_open(0);
    for (size_t i = 0; i < open_fds.count; i++)
        close(open_fds.items[i]);
    return open_fds.count > 0;
}
