#include "daemon/supervise/process/paperwork.h"

#include "daemon/supervise/reconcile/reconcile.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <string.h>

#define PAUSE_MS 3
/* Apps that never stop restarting must not put it off for ever. */
#define BACKLOG_MAX 10000

struct item {
    paperwork_fn *job;
    int key;
    struct item *prev, *next;
    char text[];
};

static struct item *items;
static uint64_t added, done;
static struct timer *pause_timer;

static void do_oldest(void)
{
    AUTO_FREE struct item *item = items;
    DL_DELETE(items, item);
    done++;
    item->job(item->key, item->text);
}

void paperwork_add(paperwork_fn *job, int key, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    struct item *item = xcalloc(1, sizeof *item + length + 1);
    item->job = job;
    item->key = key;
    if (text)
        memcpy(item->text, text, length);
    DL_APPEND(items, item);
    if (++added - done > BACKLOG_MAX)
        do_oldest();
    reconcile_soon();
}

static void end_pause(UNUSED void *data)
{
    reconcile_soon();
}

void paperwork_pause(void)
{
    if (!pause_timer)
        timer_set(&pause_timer, clock_steady_ms() + PAUSE_MS, end_pause, NULL);
}

uint64_t paperwork_total(void)
{
    return added;
}

bool paperwork_catch_up_to(uint64_t total)
{
    while (done < total) {
        do_oldest();
        if (loop_slice_is_over())
            break;
    }
    return done >= total;
}

bool paperwork_catch_up(void)
{
    if (pause_timer && !supervisor.shutting_down)
        return true;
    return paperwork_catch_up_to(added) && !items;
}

void paperwork_finish(void)
{
    while (items)
        do_oldest();
}
