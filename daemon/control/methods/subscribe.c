/* The method `subscribe`. */
#include "daemon/control/event_filter.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/supervise/events/events.h"
#include "src/os/clock.h"

#include <sys/param.h>

/*
 * A subscriber whose targets are quiet is told where the events stand after so many of others'.
 * Or else it would resume from a number that has long left the buffer.
 */
#define POSITION_EVERY 100
#define REPLAY_PAUSE_MS 10
#define REPLAY_PATIENCE_MS 5000

struct subscriber {
    struct call *call;
    struct event_filter *filter;
    bool resumes;        /* it gave `after` */
    int64_t passed;      /* the last event that was sent to it or filtered out */
    int64_t told;        /* the last number that it was sent */
    int64_t replayed_at; /* when it last had room for more */
    struct timer *timer; /* while it is set, it gets no live events */
    struct subscriber *prev, *next;
};

static struct subscriber *subscribers;

static void unsubscribe(struct call *call)
{
    struct subscriber *subscriber = call->data;
    DL_DELETE(subscribers, subscriber);
    timer_cancel(&subscriber->timer);
    event_filter_free(subscriber->filter);
    free(subscriber);
    call_end(call);
}

/* One that does not keep up loses its connection, and so knows that it has to resume. */
static void drop(void *data)
{
    client_disconnect(((struct subscriber *)data)->call->client);
}

static void offer(void *data, const struct event_record *event)
{
    struct subscriber *subscriber = data;
    subscriber->passed = event->seq;
    if (event_filter_passes(subscriber->filter, &event->source)) {
        subscriber->told = event->seq;
        call_notify_text(subscriber->call, "event", event->json);
    } else if (subscriber->resumes && event->seq - subscriber->told >= POSITION_EVERY) {
        subscriber->told = event->seq;
        json_auto_t *position = json_pack("{s:I}", "seq", (json_int_t)event->seq);
        call_notify(subscriber->call, "position", position);
    }
}

/* A few events in each turn of the loop, and no faster than they are read. */
static void replay(void *data)
{
    struct subscriber *subscriber = data;
    int64_t now = clock_steady_ms();
    bool overtaken = subscriber->passed + 1 < event_buffer_oldest_seq();
    bool behind = client_is_behind(subscriber->call->client);
    if (overtaken || (behind && now - subscriber->replayed_at > REPLAY_PATIENCE_MS)) {
        timer_set(&subscriber->timer, now, drop, subscriber);
        return;
    }
    if (!behind) {
        subscriber->replayed_at = now;
        subscriber->passed = event_buffer_visit_some(subscriber->passed, offer, subscriber);
    }
    if (subscriber->passed < event_buffer_last_seq())
        timer_set(&subscriber->timer, now + (behind ? REPLAY_PAUSE_MS : 0), replay, subscriber);
}

void method_subscribe(struct call *call)
{
    AUTO_TARGET_LIST struct target_list targets = {0};
    if (!targets_read(call, &targets))
        return;
    int64_t last = event_buffer_last_seq(), after = json_get_int(call->params, "after", last);
    /* A number from the future is from before the numbering began again. */
    int64_t start = MAX(after > last ? 0 : after, event_buffer_oldest_seq() - 1);
    struct subscriber *subscriber = call->data = xmalloc(sizeof *subscriber);
    *subscriber = (struct subscriber){
        .call = call,
        .filter = event_filter_new(&targets),
        .resumes = json_object_get(call->params, "after"),
        .passed = start,
        .told = start,
        .replayed_at = clock_steady_ms(),
    };
    DL_APPEND(subscribers, subscriber);
    call->abandon = unsubscribe;
    call_reply_and_stay(call, subscriber->resumes ? json_pack("{s:I,s:b}", "seq", (json_int_t)start,
                                                              "lost", start != after)
                                                  : json_true());
    replay(subscriber);
}

void subscribers_publish(const json_t *event)
{
    if (!subscribers)
        return;
    AUTO_BUF struct buf text = {0}, script = {0};
    json_write(&text, event);
    struct event_record record = {json_get_int(event, "seq", 0), event_source_of(event, &script),
                                  text.data};
    struct subscriber *subscriber;
    DL_FOREACH (subscribers, subscriber) {
        if (subscriber->timer)
            continue;
        if (client_is_behind(subscriber->call->client))
            timer_set(&subscriber->timer, clock_steady_ms(), drop, subscriber);
        else
            offer(subscriber, &record);
    }
}
