/* list and describe. */
#include "daemon/control/instance_view.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/io/channel.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/monitor/sampler.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/process/variables.h"
#include "src/base/text.h"
#include "src/os/clock.h"

/* The history is on a disk that may hang. After this long, the rest is shown without it. */
#define EVENTS_PATIENCE_MS 2000

struct events_request {
    struct listing *listing; /* NULL once that has stopped waiting */
};

struct row {
    int64_t memory;
    int64_t cpu_ms;
    bool measure_again;
};

struct listing {
    struct call *call;
    struct view view;
    bool with_events;
    bool with_env;
    bool env_changes;
    json_t *last_env;
    struct intlist ids;
    struct row *rows;
    size_t next;
    int64_t measure_again_at; /* 0 if no row needs it */
    struct intlist probed;
    int64_t probed_at_us;
    struct timer *timer;
    struct buf out;
    size_t written;
    json_t *events;
    char *events_of;
    struct events_request *events_request;
};

static void measure(struct listing *listing, struct row *row, struct process *process)
{
    struct tree_usage usage = tree_usage(&process->tree);
    int64_t now = clock_steady_ms();
    *row = (struct row){usage.resident_bytes, usage.cpu_ms,
                        !cpu_meter_read(&process->sample->cpu, now, usage.cpu_ms, usage.running)};
    if (row->measure_again)
        listing->measure_again_at = now + CPU_METER_WINDOW_MS;
}

/* A thousand instances have nearly the same environment, so a client can ask only for changes. */
static json_t *environment_to_show(struct listing *listing, const struct instance *instance)
{
    json_t *environment = variables_of(instance), *value;
    if (!listing->env_changes || !environment)
        return environment;
    json_auto_t *last = listing->last_env;
    json_t *changes = json_object();
    const char *name;
    json_object_foreach (last, name, value)
        if (!json_object_get(environment, name))
            json_put(changes, name, json_null());
    json_object_foreach (environment, name, value)
        if (!json_equal(value, json_object_get(last, name)))
            json_put(changes, name, json_incref(value));
    listing->last_env = environment;
    return changes;
}

static bool write_rows(void *data);

static void go_on_with_events(struct listing *listing, json_t *events)
{
    timer_cancel(&listing->timer);
    listing->events_request->listing = NULL;
    json_decref(listing->events);
    listing->view.events = listing->events = events;
    loop_run_sliced(write_rows, listing);
}

static void on_events(void *data, json_t *events)
{
    AUTO_FREE struct events_request *request = data;
    if (request->listing)
        go_on_with_events(request->listing, json_incref(events));
}

static void on_events_overdue(void *data)
{
    struct listing *listing = data;
    listing->with_events = false;
    go_on_with_events(listing, json_array());
}

static void request_events(struct listing *listing, struct app *app)
{
    free(listing->events_of);
    listing->events_of = xstrdup(app->name);
    listing->events_request = xmalloc(sizeof *listing->events_request);
    listing->events_request->listing = listing;
    timer_set(&listing->timer, clock_steady_ms() + EVENTS_PATIENCE_MS, on_events_overdue, listing);
    events_read(app, on_events, listing->events_request);
}

static void write_row(struct listing *listing, struct row *row, const struct instance *instance)
{
    if (row->measure_again && instance->process)
        measure(listing, row, instance->process);
    json_auto_t *env = listing->with_env ? environment_to_show(listing, instance) : NULL;
    listing->view.env = env;
    listing->view.memory = row->memory;
    listing->view.cpu_ms = row->cpu_ms;
    if (listing->written++ > 0)
        buf_add_char(&listing->out, ',');
    instance_view_write(&listing->out, instance, &listing->view);
}

static bool write_rows(void *data)
{
    struct listing *listing = data;
    while (listing->next < listing->ids.count) {
        const struct instance *instance = instance_by_id(listing->ids.items[listing->next]);
        if (instance && listing->with_events &&
            !text_equal(listing->events_of, instance->app->name)) {
            request_events(listing, instance->app);
            return true;
        }
        if (instance)
            write_row(listing, &listing->rows[listing->next], instance);
        listing->next++;
        if (loop_slice_is_over())
            return false;
    }
    buf_add_char(&listing->out, ']');
    call_finish_result(listing->call, &listing->out);
    buf_free(&listing->out);
    intlist_free(&listing->ids);
    intlist_free(&listing->probed);
    json_decref(listing->events);
    free(listing->events_of);
    json_decref(listing->last_env);
    free(listing->rows);
    free(listing);
    return true;
}

/* Whether an event loop is neither known to be free nor known to be blocked. */
static bool awaits_answer(const struct listing *listing)
{
    for (size_t i = 0; i < listing->probed.count; i++) {
        const struct instance *instance = instance_by_id(listing->probed.items[i]);
        if (!instance || !process_has_event_loop(instance->process))
            continue;
        struct channel *channel = instance->process->channel;
        channel_catch_up(channel);
        /* A younger probe is the balancer's, and means that ours was answered. */
        int64_t ours = clock_steady_us() - listing->probed_at_us;
        int64_t waited = channel_unanswered_us(channel);
        if (waited >= ours && waited < (int64_t)BLOCKED_AFTER_MS * 1000)
            return true;
    }
    return false;
}

static void write_when_known(void *data)
{
    struct listing *listing = data;
    int64_t now = clock_steady_ms();
    if (now < listing->measure_again_at) {
        timer_set(&listing->timer, listing->measure_again_at, write_when_known, listing);
    } else if (awaits_answer(listing)) {
        timer_set(&listing->timer, now + 1, write_when_known, listing);
    } else {
        listing->next = 0;
        tree_forget_orphans();
        loop_run_sliced(write_rows, listing);
    }
}

static bool measure_rows(void *data)
{
    struct listing *listing = data;
    while (listing->next < listing->ids.count) {
        size_t at = listing->next++;
        const struct instance *instance = instance_by_id(listing->ids.items[at]);
        if (!instance || !instance->process)
            continue;
        measure(listing, &listing->rows[at], instance->process);
        ports_scan(&instance->process->ports, &instance->process->tree);
        if (loop_slice_is_over())
            return false;
    }
    write_when_known(listing);
    return true;
}

/* Returns whether any of them has a process. */
static bool probe_event_loops(struct listing *listing)
{
    bool any = false;
    for (size_t i = 0; i < listing->ids.count; i++) {
        const struct instance *instance = instance_by_id(listing->ids.items[i]);
        if (!instance->process)
            continue;
        any = true;
        /* One that is still booting has no event loop to speak of. */
        if (process_has_event_loop(instance->process) && instance->life.phase != PHASE_STARTING) {
            channel_ping(instance->process->channel);
            intlist_add(&listing->probed, instance->id);
        }
    }
    listing->probed_at_us = clock_steady_us();
    return any;
}

static void list(struct call *call, bool describing)
{
    json_auto_t *selection = targets_select(call, !describing);
    if (!selection)
        return;
    struct listing *listing = xcalloc(1, sizeof *listing);
    listing->call = call;
    listing->with_events = describing;
    listing->env_changes = json_get_bool(call->params, "env_changes", false);
    listing->with_env = listing->env_changes || json_get_bool(call->params, "env", false);
    listing->view = (struct view){
        .usage = json_get_bool(call->params, "usage", true),
        .detail = describing || json_get_bool(call->params, "detail", false),
    };
    rpc_begin_result(&listing->out, call->id);
    buf_add_char(&listing->out, '[');
    selection_add_ids(selection, &listing->ids);
    listing->rows = xcalloc(listing->ids.count, sizeof *listing->rows);
    bool measuring = listing->view.usage && probe_event_loops(listing);
    if (measuring) {
        ports_refresh();
        tree_forget_orphans();
    }
    loop_run_sliced(measuring ? measure_rows : write_rows, listing);
}

void method_list(struct call *call)
{
    list(call, false);
}

void method_describe(struct call *call)
{
    list(call, true);
}
