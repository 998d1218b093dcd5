#include "src/os/cpus.h"

#include "src/base/text.h"
#include "src/os/file.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static void read_setting(const char *folder, const char *name, struct buf *text)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    file_read(path, text, 256);
}

/* Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. */
static int quota_of(const char *folder)
{
    AUTO_BUF struct buf text = {0};
    read_setting(folder, "cpu.max", &text);
    if (text.length == 0) {
        read_setting(folder, "cpu.cfs_quota_us", &text);
        read_setting(folder, "cpu.cfs_period_us", &text);
    }
    char *rest;
    long long quota = strtoll(buf_str(&text), &rest, 10), period = strtoll(rest, NULL, 10);
    return quota > 0 && period > 0 ? (int)MIN((quota + period - 1) / period, INT_MAX) : INT_MAX;
}

int cpus_in_quota(const char *membership, const char *mount)
{
    int cpus = INT_MAX;
    AUTO_FREE char *lines = xstrdup(membership);
    for (char *rest = lines, *path; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || (*controllers && !text_equal(controllers, "cpu") &&
                      !text_starts_with(controllers, "cpu,")))
            continue;
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = '\0';
            AUTO_FREE char *folder = xasprintf("%s%s%s", mount, *controllers ? "/cpu" : "", path);
            int quota = quota_of(folder);
            cpus = MIN(cpus, quota);
        }
    }
    return cpus;
}

int cpus_usable(void)
{
    cpu_set_t allowed;
    int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                   ? CPU_COUNT(&allowed)
                   : (int)sysconf(_SC_NPROCESSORS_ONLN);
    AUTO_BUF struct buf membership = {0};
    file_read("/proc/self/cgroup", &membership, 65536);
    int quota = cpus_in_quota(buf_str(&membership), "/sys/fs/cgroup");
    return MIN(cpus, quota);
}
