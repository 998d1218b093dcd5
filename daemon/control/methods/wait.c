/* The method `wait`. */
#include "daemon/control/instance_view.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/supervise/operations/operation.h"
#include "src/os/clock.h"

struct wait {
    struct call *call;
    struct operation *operation;
    struct timer *timer;
};

/* `code` is 0 for success. */
static void end_wait(struct wait *wait, int code, const char *message)
{
    struct call *call = wait->call;
    AUTO_BUF struct buf instances = {0};
    AUTO_FREE char *kept = message ? xstrdup(message) : NULL;
    intlist_sort(&wait->operation->touched);
    instance_view_write_all(&instances, &wait->operation->touched);
    operation_free(wait->operation);
    timer_cancel(&wait->timer);
    free(wait);
    if (code == 0)
        call_reply_text(call, &instances);
    else
        call_fail_with(call, code, kept, &instances);
}

static void on_waited(void *data)
{
    struct wait *wait = data;
    const json_t *failure = json_array_get(wait->operation->failures, 0);
    AUTO_FREE char *message = failure ? xasprintf("%s: %s", json_get_str(failure, "name"),
                                                  json_get_str(failure, "reason"))
                                      : NULL;
    end_wait(wait, failure ? RPC_FAILED : 0, message);
}

static void on_timeout(void *data)
{
    struct wait *wait = data;
    AUTO_FREE char *what = operation_progress_text(wait->operation);
    AUTO_FREE char *message = xasprintf("timed out %s to be %s", what, wait->operation->status);
    end_wait(wait, RPC_TIMED_OUT, message);
}

static void abandon_wait(struct call *call)
{
    end_wait(call->data, RPC_FAILED, "abandoned");
}

void method_wait(struct call *call)
{
    const char *status = json_get_str(call->params, "status");
    json_auto_t *selection = targets_select(call, false);
    if (!selection)
        return;
    struct wait *wait = call->data = xcalloc(1, sizeof *wait);
    wait->call = call;
    wait->operation = operation_new(true, on_waited, wait);
    wait->operation->status = status ? status : "online";
    call->abandon = abandon_wait;
    for (size_t i = 0; i < json_array_size(selection); i++) {
        json_auto_t *one = json_pack("[O]", json_array_get(selection, i));
        struct intlist ids = {0};
        selection_add_ids(one, &ids);
        operation_expect(wait->operation, selected_app(json_array_get(one, 0)), EXPECT_STATUS,
                         &ids);
    }
    int64_t timeout = json_get_int(call->params, "timeout", -1);
    if (timeout >= 0)
        timer_set(&wait->timer, clock_steady_ms() + timeout + 2, on_timeout, wait);
    operation_seal(wait->operation);
}
