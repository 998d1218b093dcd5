/* The method `subscribe`. */
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"

struct subscriber {
    struct call *call;
    struct timer *timer;
    struct subscriber *prev, *next;
};

static struct subscriber *subscribers;

static void unsubscribe(struct call *call)
{
    struct subscriber *subscriber = call->data;
    DL_DELETE(subscribers, subscriber);
    timer_cancel(&subscriber->timer);
    free(subscriber);
    call_end(call);
}

void method_subscribe(struct call *call)
{
    json_auto_t *selection = targets_select(call, true);
    if (!selection)
        return;
    struct subscriber *subscriber = call->data = xcalloc(1, sizeof *subscriber);
    subscriber->call = call;
    DL_APPEND(subscribers, subscriber);
    call->abandon = unsubscribe;
    call_reply_and_stay(call);
}

static void drop(void *client)
{
    client_disconnect(client);
}

void subscribers_publish(const json_t *event)
{
    struct subscriber *subscriber;
    DL_FOREACH (subscribers, subscriber) {
        struct call *call = subscriber->call;
        /* One that does not keep up loses its connection, and so knows that it missed events. */
        if (subscriber->timer || client_is_behind(call->client))
            timer_set(&subscriber->timer, 1, drop, call->client);
        else if (targets_include(call->params, json_get_str(event, "name"),
                                 (int)json_get_int(event, "id", -1)))
            call_notify(call, "event", event);
    }
}
