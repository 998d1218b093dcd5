/* Real threads, which the tests hold up with a semaphore. */
#include "daemon/loop/background.h"
#include "src/base/buf.h"
#include "tests/unit/unit.h"

#include <semaphore.h>

static sem_t disk;
static struct buf notes;
static int finished;

static void hang(UNUSED void *data)
{
    sem_wait(&disk);
}

static void do_nothing(UNUSED void *data)
{
}

static void count(UNUSED void *data)
{
    finished++;
}

static void note(void *text)
{
    buf_add_str(&notes, text);
    finished++;
}

static void note_overdue(UNUSED void *data)
{
    note("late ");
}

static void run_until_finished(int wanted)
{
    while (finished < wanted)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
}

static int reset(UNUSED void **state)
{
    buf_free(&notes);
    finished = 0;
    return sem_init(&disk, false, 0);
}

static void jobs_that_hang_hold_up_only_their_own_queues(UNUSED void **state)
{
    for (int i = 0; i < 200; i++)
        background_run(NULL, hang, count, NULL);
    background_run("stuck", hang, note, "first ");
    background_run("stuck", do_nothing, note, "second ");
    background_run("free", do_nothing, note, "other ");
    run_until_finished(1);
    assert_string_equal(buf_str(&notes), "other ");
    assert_true(background_queue_busy_ms("stuck") > 0);
    for (int i = 0; i < 201; i++)
        sem_post(&disk);
    run_until_finished(203);
    assert_string_equal(buf_str(&notes), "other first second ");
    assert_int_equal(background_queue_busy_ms("stuck"), 0);
}

static void a_job_is_overdue_once_and_still_ends(UNUSED void **state)
{
    background_run_within(NULL, 60000, do_nothing, note_overdue, note, "quick ");
    run_until_finished(1);
    background_run_within(NULL, 1, hang, note_overdue, note, "slow ");
    run_until_finished(2);
    sem_post(&disk);
    run_until_finished(3);
    assert_string_equal(buf_str(&notes), "quick late slow ");
}

static void finishing_gives_up_on_a_job_that_hangs(UNUSED void **state)
{
    background_run(NULL, hang, note, "stuck ");
    background_run(NULL, do_nothing, note, "done ");
    run_until_finished(1);
    background_finish(10);
    assert_string_equal(buf_str(&notes), "done ");
    sem_post(&disk);
    background_finish(60000);
    assert_string_equal(buf_str(&notes), "done stuck ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(jobs_that_hang_hold_up_only_their_own_queues, reset),
        cmocka_unit_test_setup(a_job_is_overdue_once_and_still_ends, reset),
        cmocka_unit_test_setup(finishing_gives_up_on_a_job_that_hangs, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
