#include "daemon/keeper/descriptors.h"

#include "daemon/loop/background.h"
#include "src/base/alloc.h"
#include "src/os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIMIT_CAP (1 << 20)
#define TABLE_PRESIZE 8191

static struct intlist left_open, claimed;

/* It allocates nothing, so that a child of clone() can use it. */
static void for_each_open(int first, void (*visit)(int fd, void *data), void *data)
{
    AUTO_CLOSE int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* With every descriptor in use, there is none for the folder. */
    for (int fd = first, limit = folder < 0 ? descriptors_limit() : 0; fd < limit; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            visit(fd, data);
    _Alignas(struct dirent64) char entries[8192];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            int fd = entry->d_name[0] == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);
            if (fd >= first && fd != folder)
                visit(fd, data);
            at += entry->d_reclen;
        }
    }
}

static void add_to_list(int fd, void *list)
{
    intlist_add(list, fd);
}

static void close_one(int fd, UNUSED void *data)
{
    close(fd);
}

/* A pipe, a socket or a memory file. Even fstat() or close() of any other file can block. */
static bool lives_in_memory(int fd)
{
    int type;
    return fcntl(fd, F_GETPIPE_SZ) >= 0 ||
           getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 ||
           fcntl(fd, F_GET_SEALS) >= 0;
}

void descriptors_reserve(void)
{
    for_each_open(FD_NULL, close_one, NULL);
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

bool descriptors_keep_only_first(int count)
{
    if (syscall(SYS_close_range, count, ~0U, CLOSE_RANGE_UNSHARE) == 0)
        return true;
    /* Before Linux 5.9. */
    if (unshare(CLONE_FILES) < 0)
        return false;
    for_each_open(count, close_one, NULL);
    return true;
}

static void close_if_in_memory(int fd, UNUSED void *data)
{
    if (lives_in_memory(fd))
        close(fd);
}

void descriptors_close_sockets_and_pipes(void)
{
    for_each_open(FD_NULL, close_if_in_memory, NULL);
}

static void set_flags(int fd, void *flags)
{
    fcntl(fd, F_SETFD, *(const int *)flags);
}

void descriptors_keep_across_exec(bool keep)
{
    for_each_open(FD_NULL, set_flags, &(int){keep ? 0 : FD_CLOEXEC});
}

void descriptors_take_stock(void)
{
    for_each_open(FD_FIRST_FREE, add_to_list, &left_open);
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
    if (!intlist_contains(&left_open, fd) || !lives_in_memory(fd) ||
        descriptors_identity(fd) != identity)
        return -1;
    intlist_add(&claimed, fd);
    return fd;
}

static void close_in_background(void *fd)
{
    close(*(const int *)fd);
}

void descriptors_close_unclaimed(bool (*wanted)(int fd))
{
    intlist_sort(&claimed);
    for (size_t i = 0; i < left_open.count; i++) {
        int fd = left_open.items[i];
        if (intlist_contains(&claimed, fd) || wanted(fd))
            continue;
        if (lives_in_memory(fd))
            close(fd);
        else
            background_run(NULL, close_in_background, free,
                           memcpy(xmalloc(sizeof fd), &fd, sizeof fd));
    }
    intlist_free(&left_open);
    intlist_free(&claimed);
}
