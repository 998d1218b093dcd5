#include "daemon/proc/pages.h"

#include "src/base/alloc.h"
#include "src/os/file.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A share is a process's pages, each divided by the number of processes that map it. */
struct usage {
    int64_t anonymous_share;
    int64_t file_share; /* with shared memory, like the next */
    int64_t file_resident;
};

static int64_t bytes_of(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoll(at + strlen(label), NULL, 10) * 1024 : 0;
}

static struct usage read_usage(pid_t pid)
{
    char text[2048];
    snprintf(text, sizeof text, "/proc/%d/smaps_rollup", pid);
    AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    text[MAX(size, 0)] = '\0';
    int64_t anonymous_share = bytes_of(text, "\nPss_Anon:");
    return (struct usage){
        .anonymous_share = anonymous_share,
        .file_share = bytes_of(text, "\nPss:") - anonymous_share,
        .file_resident = bytes_of(text, "\nRss:") - bytes_of(text, "\nAnonymous:"),
    };
}

/* Between vfork() and exec, a child reports all of its parent's memory as its own. */
static bool uses_memory_of_parent(const struct process_stat *process)
{
    return syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0, 0) == 0;
}

/* 0 if it has ended, also if its pid has been reused. */
static int64_t resident_now(const struct process_stat *process)
{
    struct process_stat stat;
    bool same = procfs_stat(process->pid, &stat) && stat.session == process->session;
    return same ? stat.resident_bytes : 0;
}

int64_t pages_count(const struct process_stat *processes, size_t count)
{
    AUTO_FREE struct usage *usages = xcalloc(count, sizeof *usages);
    for (size_t i = 0; i < count; i++)
        if (!uses_memory_of_parent(&processes[i]))
            usages[i] = read_usage(processes[i].pid);

    int64_t anonymous = 0, file_shares = 0, most_file_resident = 0;
    for (size_t i = 0; i < count; i++) {
        /* Pages that it has given up meanwhile may be in the shares of those read after it. */
        int64_t resident = resident_now(&processes[i]);
        int64_t anonymous_share = MIN(usages[i].anonymous_share, resident);
        anonymous += anonymous_share;
        file_shares += MIN(usages[i].file_share, resident - anonymous_share);
        most_file_resident =
            MAX(most_file_resident, MIN(usages[i].file_resident, resident - anonymous_share));
    }
    /* Other apps map the same programs, which must not make this one look smaller. */
    return anonymous + MAX(file_shares, most_file_resident);
}
