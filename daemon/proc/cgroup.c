#include "daemon/proc/cgroup.h"

#include "daemon/proc/mark.h"
#include "daemon/proc/procfs.h"
#include "src/base/text.h"
#include "src/os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PREFIX "pm-"

static char *delegated;

static bool is_delegated(const char *folder)
{
    struct statfs filesystem;
    struct stat status;
    if (statfs(folder, &filesystem) < 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC ||
        stat(folder, &status) < 0 || access(folder, W_OK) < 0)
        return false;
    /* Root can write anywhere, so only systemd's label counts. A user is given the folder. */
    char label = 0;
    return geteuid() != 0 ? status.st_uid == geteuid()
                          : (getxattr(folder, "trusted.delegate", &label, 1) == 1 ||
                             getxattr(folder, "user.delegate", &label, 1) == 1) &&
                                label == '1';
}

void cgroup_init(void)
{
    static const char *const mounts[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    AUTO_BUF struct buf lines = {0};
    buf_add_char(&lines, '\n');
    file_read("/proc/self/cgroup", &lines, 65536);
    const char *own = strstr(lines.data, "\n0::");
    for (size_t i = 0; own && !delegated && i < COUNT_OF(mounts); i++) {
        AUTO_FREE char *folder =
            xasprintf("%s%.*s", mounts[i], (int)strcspn(own + 4, "\n"), own + 4);
        if (is_delegated(folder))
            delegated = xstrdup(folder);
    }
}

static char *path_of(uint64_t mark, const char *file)
{
    return xasprintf("%s/" PREFIX "%" PRIx64 "/%s", delegated, mark, file);
}

int cgroup_create(uint64_t mark)
{
    if (!delegated)
        return -1;
    AUTO_FREE char *folder = path_of(mark, "");
    return mkdir(folder, 0755) == 0 ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

void cgroup_add_members(uint64_t mark, struct intlist *pids)
{
    if (!delegated)
        return;
    AUTO_FREE char *path = path_of(mark, "cgroup.procs");
    procfs_read_pids(path, pids);
}

void cgroup_kill(uint64_t mark)
{
    if (!delegated)
        return;
    AUTO_FREE char *path = path_of(mark, "cgroup.kill");
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        fd_write_all(fd, "1", 1);
}

void cgroup_remove(uint64_t mark)
{
    if (!delegated)
        return;
    AUTO_FREE char *folder = path_of(mark, "");
    rmdir(folder);
}

void cgroup_remove_all(uint32_t token)
{
    DIR *folder = delegated ? opendir(delegated) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!text_starts_with(entry->d_name, PREFIX))
            continue;
        uint64_t mark = strtoull(entry->d_name + strlen(PREFIX), NULL, 16);
        if (mark_matches(mark, token, MARK_APP))
            cgroup_remove(mark);
    }
    closedir(folder);
}
