/* Checks of the home and of the kernel's limits. */
#include "cli/output/format.h"
#include "cli/system/doctor.h"
#include "src/launch/shell_word.h"
#include "src/os/file.h"
#include "src/os/home.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LOW_DISK ((int64_t)100 * 1024 * 1024)
#define PROC_FILE_MAX ((size_t)256 * 1024 * 1024)

static int stop_at_foreign_file(const char *path, UNUSED const struct stat *status, int type,
                                UNUSED struct FTW *place)
{
    return type != FTW_SL && access(path, R_OK | W_OK) != 0 && errno == EACCES;
}

void check_home(struct checkup *checkup)
{
    const char *home = home_folder();
    AUTO_BUF struct buf word = {0};
    shell_quote(&word, home);
    AUTO_FREE char *inside = home_path(".");
    struct stat status;
    if (stat(home, &status) != 0) {
        if (errno == ENOENT) {
            finding(checkup, VERDICT_OK, "%s is yet to be made", home);
            return;
        }
        finding(checkup, VERDICT_PROBLEM, "cannot reach %s: %s", home, strerror(errno));
        cure(checkup, "set PM_HOME to a folder of your own");
    } else if (status.st_mode & (S_IRWXO | S_IWGRP)) {
        finding(checkup, VERDICT_PROBLEM, "%s is open to other users (mode %o)", home,
                status.st_mode & ALLPERMS);
        cure(checkup, "chmod g-w,o= %s", word.data);
    } else if (status.st_uid != geteuid() && checkup->daemon) {
        finding(checkup, VERDICT_OK, "%s is shared by user %u", home, status.st_uid);
    } else if (status.st_uid != geteuid() ||
               nftw(inside, stop_at_foreign_file, 16, FTW_PHYS | FTW_MOUNT) > 0) {
        finding(checkup, VERDICT_PROBLEM, "%s holds files that you cannot write", home);
        cure(checkup, "sudo chown -R %u %s && chmod -R u+rwX %s", geteuid(), word.data, word.data);
    } else {
        finding(checkup, VERDICT_OK, "%s is private", home);
    }
}

void check_disk(struct checkup *checkup)
{
    struct statvfs disk;
    if (statvfs(home_folder(), &disk) != 0)
        return;
    int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    bool low = free_bytes < LOW_DISK;
    finding(checkup, low ? VERDICT_WARNING : VERDICT_OK, "%s free for logs and state",
            format_size(free_bytes).text);
    if (low)
        cure(checkup, "free some space; `pm flush` empties the logs");
}

static int64_t read_limit(const char *path)
{
    AUTO_BUF struct buf text = {0};
    return file_read(path, &text, 64) ? strtoll(buf_str(&text), NULL, 10) : INT64_MAX;
}

static int64_t count_watches(const char *descriptor_path)
{
    const char *fd = strrchr(descriptor_path, '/');
    AUTO_FREE char *path =
        xasprintf("%.*sinfo%s", (int)(fd - descriptor_path), descriptor_path, fd);
    AUTO_BUF struct buf info = {0};
    file_read(path, &info, PROC_FILE_MAX);
    int64_t count = 0;
    for (const char *at = buf_str(&info); (at = strstr(at, "\ninotify ")); at++)
        count++;
    return count;
}

static bool is_own_inotify(const char *descriptor_path)
{
    char target[32] = "";
    struct stat link;
    return readlink(descriptor_path, target, sizeof target - 1) > 0 &&
           strcmp(target, "anon_inode:inotify") == 0 && lstat(descriptor_path, &link) == 0 &&
           link.st_uid == geteuid();
}

static void judge_inotify(struct checkup *checkup, const char *kind, int64_t used)
{
    /* A user namespace has a limit of its own, beside the machine's. */
    AUTO_FREE char *machine_path = xasprintf("/proc/sys/fs/inotify/max_user_%s", kind);
    AUTO_FREE char *namespace_path = xasprintf("/proc/sys/user/max_inotify_%s", kind);
    int64_t limit = read_limit(machine_path);
    int64_t inner_limit = read_limit(namespace_path);
    bool inner = inner_limit < limit;
    if (inner)
        limit = inner_limit;
    bool tight = used >= limit - limit / 10;
    finding(checkup, tight ? VERDICT_WARNING : VERDICT_OK, "%" PRId64 " of %" PRId64 " %s in use",
            used, limit, kind);
    if (tight)
        cure(checkup, "`watch` needs more: sudo sysctl %s%s=%" PRId64,
             inner ? "user.max_inotify_" : "fs.inotify.max_user_", kind, limit * 4 + 128);
}

/* The limits count all of a user's processes. */
void check_inotify(struct checkup *checkup)
{
    int64_t instances = 0, watches = 0;
    glob_t descriptors;
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors);
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        if (is_own_inotify(descriptors.gl_pathv[i])) {
            instances++;
            watches += count_watches(descriptors.gl_pathv[i]);
        }
    }
    globfree(&descriptors);
    judge_inotify(checkup, "instances", instances);
    judge_inotify(checkup, "watches", watches);
}
