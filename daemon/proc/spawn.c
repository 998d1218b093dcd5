/*
 * A background thread creates the child, and sleeps until it has executed its program. The loop
 * waits only for the first part of that, in which the child touches no filesystem.
 */
#include "daemon/keeper/descriptors.h"
#include "daemon/loop/background.h"
#include "daemon/proc/spawn_child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

static struct child_report *free_reports;
static struct child *children;

static struct child_report *report_new(void)
{
    if (!free_reports) {
        size_t size = getpagesize();
        struct child_report *page =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            abort();
        free_reports = page;
        for (size_t i = 1; i < size / sizeof *page; i++)
            LL_PREPEND2(free_reports, &page[i], next_free);
    }
    struct child_report *report = free_reports;
    free_reports = report->next_free;
    *report = (struct child_report){0};
    sem_init(&report->detached, true, 0);
    return report;
}

static size_t list_size(char *const *list, size_t *count)
{
    size_t size = 0;
    for (*count = 0; list && list[*count]; ++*count)
        size += strlen(list[*count]) + 1;
    return size;
}

static char *copy_text(char **room, const char *text)
{
    char *copy = *room;
    *room = stpcpy(copy, text) + 1;
    return copy;
}

static struct child *child_new(const struct spawn *spawn, spawn_done_fn *done)
{
    AUTO_FREE char *pid_entry =
        spawn->pid_variable ? xasprintf("%s=%*s", spawn->pid_variable, PID_DIGITS, "") : NULL;
    size_t arguments, variables;
    size_t size = list_size(spawn->argv, &arguments) + list_size(spawn->envp, &variables) +
                  strlen(spawn->program) + 1 + (spawn->folder ? strlen(spawn->folder) + 1 : 0) +
                  (pid_entry ? strlen(pid_entry) + 1 : 0);
    size_t pointers = arguments + 1 + variables + 2;
    struct child *child = xmalloc(sizeof *child + pointers * sizeof(char *) + size);
    *child = (struct child){spawn, report_new(), done, spawn->data, .argv = (char **)(child + 1)};
    child->envp = child->argv + arguments + 1;
    char *room = (char *)(child->argv + pointers);
    child->program = copy_text(&room, spawn->program);
    child->folder = spawn->folder ? copy_text(&room, spawn->folder) : NULL;
    for (size_t i = 0; i < arguments; i++)
        child->argv[i] = copy_text(&room, spawn->argv[i]);
    for (size_t i = 0; i < variables; i++)
        child->envp[i] = copy_text(&room, spawn->envp[i]);
    child->envp[variables] = pid_entry ? copy_text(&room, pid_entry) : NULL;
    child->pid_text = pid_entry ? strchr(child->envp[variables], '=') + 1 : NULL;
    child->argv[arguments] = child->envp[variables + 1] = NULL;
    if (spawn->credentials && spawn->credentials->change)
        credentials_copy(&child->credentials, spawn->credentials);
    DL_PREPEND(children, child);
    return child;
}

static void explain(const struct child *child, struct error *error)
{
    static const char *const doing[] = {
        [STEP_CLONE] = "create a process",  [STEP_DESCRIPTORS] = "pass on descriptors",
        [STEP_LIMITS] = "set rlimits",      [STEP_NICE] = "set nice",
        [STEP_USER] = "change uid and gid", [STEP_FOLDER] = "enter the folder ",
        [STEP_EXEC] = "execute ",
    };
    enum step failed = MAX(child->report->failed, STEP_CLONE);
    const char *subject = failed == STEP_FOLDER ? child->folder
                          : failed == STEP_EXEC ? child->program
                                                : "";
    fail(error, "cannot %s%s: %s", doing[failed], subject, strerror(child->report->cause));
}

static void tell_result(struct child *child)
{
    spawn_done_fn *done = child->done;
    struct error error;
    bool failed = child->report->failed != STEP_NONE;
    child->done = NULL;
    if (failed)
        explain(child, &error);
    if (done)
        done(child->data, failed ? error.text : NULL);
}

static void on_thread_free(void *data)
{
    struct child *child = data;
    tell_result(child);
    DL_DELETE(children, child);
    LL_PREPEND2(free_reports, child->report, next_free);
    credentials_free(&child->credentials);
    free(child);
}

pid_t spawn_process(const struct spawn *spawn, spawn_done_fn *done, struct error *error)
{
    struct child *child = child_new(spawn, done);
    struct child_report *report = child->report;
    for (int i = 0; i < spawn->fd_count; i++)
        dup3(spawn->fds[i], FD_STAGING + i, O_CLOEXEC);
    bool has_thread = background_run_at_once(spawn_child_run, on_thread_free, child);
    if (has_thread)
        TEMP_FAILURE_RETRY(sem_wait(&report->detached));
    else
        *report = (struct child_report){.failed = STEP_CLONE, .cause = errno};
    for (int i = 0; i < spawn->fd_count; i++)
        dup3(FD_NULL, FD_STAGING + i, O_CLOEXEC);
    if (report->pid > 0)
        return report->pid;

    explain(child, error);
    child->done = NULL;
    if (!has_thread)
        on_thread_free(child);
    return -1;
}

static struct child *find_untold(pid_t pid)
{
    struct child *child;
    DL_FOREACH (children, child)
        if (child->done && child->report->pid == pid)
            break;
    return child;
}

void spawn_note_exit(pid_t pid)
{
    struct child *child = find_untold(pid);
    if (child)
        tell_result(child);
}

void spawn_forget(pid_t pid)
{
    struct child *child = find_untold(pid);
    if (child)
        child->done = NULL;
}
