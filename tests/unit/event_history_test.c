/*
 * The event buffer and the history, across daemons. Each "daemon" is a child that shares the
 * descriptor table, as the real ones do, and ends with no chance to tidy up.
 */
#include "daemon/keeper/descriptors.h"
#include "daemon/loop/background.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/events/history.h"
#include "daemon/supervise/events/history_files.h"
#include "src/os/home.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHARED_SIZE 4096

/* What a daemon leaves in the journal, and what it reports to the test. */
static char *journal, *report;

static void run_daemon(void (*work)(void))
{
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid == 0) {
        struct error ignored;
        supervisor.keeps_files = true;
        descriptors_take_stock();
        events_restore(json_read(journal, strlen(journal), &ignored));
        json_dumpb(events_save(), journal, SHARED_SIZE, 0);
        work();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

static void add(const char *name, const char *kind, const char *more)
{
    AUTO_FREE char *json = xasprintf("{\"seq\":%d,\"event\":\"%s\",\"name\":\"%s\"%s}",
                                     (int)event_buffer_last_seq() + 1, kind, name, more);
    event_buffer_add(&(struct event_source){name, "default", "/app", 0}, json);
}

static void count_in_order(void *data, const struct event_record *record)
{
    int64_t *last = data;
    *last += record->seq == *last + 1;
}

static void report_buffer(void)
{
    int64_t oldest = event_buffer_oldest_seq(), reached = oldest - 1;
    for (int64_t seq = 0; seq < event_buffer_last_seq();)
        seq = event_buffer_visit_some(seq, count_in_order, &reached);
    snprintf(report, SHARED_SIZE, "%d %d %d", (int)oldest, (int)reached,
             (int)event_buffer_last_seq());
}

static void add_many(void)
{
    for (int i = 0; i < 40000; i++)
        add("a", "start", "");
    report_buffer();
}

static void the_buffer_is_bounded_and_has_no_gap(UNUSED void **state)
{
    run_daemon(add_many);
    AUTO_FREE char *before = xstrdup(report);
    char *rest;
    assert_in_range(strtol(before, &rest, 10), 10000, 20000);
    assert_string_equal(rest, " 40000 40000");
    run_daemon(report_buffer);
    assert_string_equal(report, before);
    run_daemon(add_many);
    assert_string_equal(strchr(report, ' '), " 80000 80000");
}

static void add_two_and_tear_the_second(void)
{
    add("a", "start", "");
    add("a", "start", "");
    int fd = (int)json_get_int(events_save(), "fd", -1);
    if (pwrite(fd, "torn", 4, lseek(fd, -8, SEEK_END)) != 4)
        abort();
}

static void add_one(void)
{
    add("a", "start", "");
    report_buffer();
}

static void a_torn_record_is_written_over(UNUSED void **state)
{
    run_daemon(add_two_and_tear_the_second);
    run_daemon(add_one);
    assert_string_equal(report, "1 2 2");
}

/* The first of these reaches its file, but is not marked as stored. */
static void die_with_history_pending(void)
{
    AUTO_BUF struct buf line = {0};
    add("a", "exit", "");
    buf_add_str(&line, "{\"seq\":1,\"event\":\"exit\",\"name\":\"a\"}\n");
    history_files_append("a", &line);
    add("a", "online", "");
    add("a", "rename", ",\"new_name\":\"b\"");
    add("a", "online", "");
    add("c", "exit", "");
    add("c", "delete", "");
}

static void report_numbers(void *name, json_t *events)
{
    char *end = strchr(report, '\0');
    end = stpcpy(end, name);
    for (size_t i = 0; i < json_array_size(events); i++)
        end += sprintf(end, "%d", (int)json_get_int(json_array_get(events, i), "seq", 0));
}

static void report_history(void)
{
    *report = '\0';
    history_read("a", report_numbers, "a:");
    history_read("b", report_numbers, " b:");
    history_read("c", report_numbers, " c:");
    background_finish(30000);
}

static void the_next_daemon_writes_what_was_pending_once(UNUSED void **state)
{
    run_daemon(die_with_history_pending);
    for (int daemon = 0; daemon < 2; daemon++) {
        run_daemon(report_history);
        assert_string_equal(report, "a:4 b:12 c:");
    }
}

static int forget_journal(UNUSED void **state)
{
    memset(journal, 0, SHARED_SIZE);
    return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
    return remove(path);
}

int main(void)
{
    char home[] = "/tmp/pm-events-XXXXXX";
    if (!mkdtemp(home))
        return 1;
    setenv("PM_HOME", home, 1);
    descriptors_reserve();
    journal = mmap(NULL, (size_t)2 * SHARED_SIZE, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    report = journal + SHARED_SIZE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_buffer_is_bounded_and_has_no_gap, forget_journal),
        cmocka_unit_test_setup(a_torn_record_is_written_over, forget_journal),
        cmocka_unit_test_setup(the_next_daemon_writes_what_was_pending_once, forget_journal),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failed;
}
