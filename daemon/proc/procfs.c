#include "daemon/proc/procfs.h"

#include "src/base/text.h"
#include "src/os/file.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Field numbers of proc_pid_stat(5). */
enum {
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_FIRST_TIME = 14,
    STAT_LAST_TIME = 17,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_RESIDENT = 24,
    STAT_IGNORED = 33,
    STAT_CAUGHT = 34,
    STAT_EXIT_STATUS = 52,
};

#define PIDS_FILE_LIMIT ((size_t)64 << 20)

bool procfs_stat(pid_t pid, struct process_stat *stat)
{
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    /* The command's name may hold anything, so count from its last parenthesis. */
    char *at = size > 0 ? memrchr(text, ')', size) : NULL;
    if (!at || text + size - at < 4)
        return false;
    text[size] = '\0';
    char state = at[2];
    at += 3;
    uint64_t fields[STAT_EXIT_STATUS + 1], ticks = 0;
    for (int field = STAT_PARENT; field <= STAT_EXIT_STATUS; field++)
        fields[field] = strtoull(at, &at, 10);
    for (int field = STAT_FIRST_TIME; field <= STAT_LAST_TIME; field++)
        ticks += fields[field];
    *stat = (struct process_stat){
        .pid = pid,
        .parent = (pid_t)fields[STAT_PARENT],
        .group = (pid_t)fields[STAT_GROUP],
        .session = (pid_t)fields[STAT_SESSION],
        .state = state,
        .threads = (int)fields[STAT_THREADS],
        .start_ticks = (int64_t)fields[STAT_START],
        .cpu_ms = (int64_t)ticks * 1000 / sysconf(_SC_CLK_TCK),
        .resident_bytes = (int64_t)fields[STAT_RESIDENT] * getpagesize(),
        .ignored_signals = fields[STAT_IGNORED],
        .caught_signals = fields[STAT_CAUGHT],
        .exit_status = (int)fields[STAT_EXIT_STATUS],
    };
    return true;
}

bool procfs_is_dead(const struct process_stat *stat)
{
    /* A process whose first thread has ended looks like a zombie too. */
    return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

bool procfs_has_signal(uint64_t signals, int signal)
{
    return signal >= 1 && signal <= 64 && signals >> (signal - 1) & 1;
}

void procfs_add_arguments(pid_t pid, struct strlist *words)
{
    char text[2048];
    snprintf(text, sizeof text, "/proc/%d/cmdline", pid);
    AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (size <= 0)
        return;
    text[size] = '\0';
    for (const char *word = text; word < text + size && *word; word += strlen(word) + 1)
        strlist_add(words, word);
}

uint64_t procfs_pipe(pid_t pid, int fd)
{
    static const char prefix[] = "pipe:[";
    char path[64], target[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    return readlink(path, target, sizeof target - 1) > 0 && text_starts_with(target, prefix)
               ? strtoull(target + strlen(prefix), NULL, 10)
               : 0;
}

void procfs_read_pids(const char *path, struct intlist *pids)
{
    AUTO_BUF struct buf text = {0};
    if (!file_read(path, &text, PIDS_FILE_LIMIT))
        return;
    for (char *at = text.data, *end;; at = end) {
        long pid = strtol(at, &end, 10);
        if (end == at)
            return;
        if (pid > 0)
            intlist_add(pids, (int)pid);
    }
}

void procfs_list_numbers(const char *path, struct intlist *numbers)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            intlist_add(numbers, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void procfs_add_children(const struct process_stat *stat, struct intlist *pids)
{
    char path[64];
    AUTO_INTLIST struct intlist threads = {0};
    snprintf(path, sizeof path, "/proc/%d/task", stat->pid);
    if (stat->threads > 1)
        procfs_list_numbers(path, &threads);
    else
        intlist_add(&threads, stat->pid);
    for (size_t i = 0; i < threads.count; i++) {
        snprintf(path, sizeof path, "/proc/%d/task/%d/children", stat->pid, threads.items[i]);
        procfs_read_pids(path, pids);
    }
}

void procfs_add_sockets(pid_t pid, struct intlist *inodes)
{
    static const char prefix[] = "socket:[";
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[32] = "";
        if (entry->d_type == DT_LNK &&
            readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            text_starts_with(target, prefix))
            intlist_add(inodes, (int)strtoul(target + strlen(prefix), NULL, 10));
    }
    closedir(folder);
}
