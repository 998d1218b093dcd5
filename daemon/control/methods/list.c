/* list and describe. */
#include "daemon/control/instance_view.h"
#include "daemon/control/methods.h"
#include "daemon/control/own_user.h"
#include "daemon/control/targets.h"
#include "daemon/io/channel.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/monitor/sampler.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/process/variables.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#include <sys/param.h>

/* The history is on a disk that may hang. After this long, the rest is shown without it. */
#define EVENTS_PATIENCE_MS 2000
/* Counting pages can block too. After this long, memory is shown as estimated. */
#define COUNT_PATIENCE_MS 250

struct events_request {
    struct listing *listing; /* NULL once that has stopped waiting */
};

struct listing {
    struct call *call;
    struct view view;
    bool with_events;
    bool with_env;
    bool env_changes;
    json_t *last_env;
    struct intlist ids;
    size_t next;
    int64_t measure_again_at; /* 0 if no row needs it */
    struct intlist counting;  /* ids whose pages are being counted */
    struct intlist pinged;
    int64_t pinged_at_us;
    struct timer *timer;
    struct buf out;
    size_t written;
    json_t *events;
    char *events_of;
    struct events_request *events_request;
};

static void measure(struct listing *listing, struct instance *instance)
{
    struct usage_figures figures = sampler_take(instance, 0);
    listing->measure_again_at = MAX(listing->measure_again_at, figures.cpu_retry_at);
    if (figures.counting_since > 0)
        intlist_add(&listing->counting, instance->id);
    ports_scan(&instance->process->ports, &instance->process->tree);
}

/* The process may be a new one, or its CPU have needed a second sample. */
static struct usage_figures figures_to_show(struct instance *instance)
{
    struct usage_figures figures;
    bool usable = sampler_figures(instance, &figures) && figures.cpu_retry_at == 0;
    return usable ? figures : sampler_take(instance, SAMPLER_NO_COUNT);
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

static void write_row(struct listing *listing, struct instance *instance)
{
    if (listing->view.usage && instance->process)
        listing->view.figures = figures_to_show(instance);
    json_auto_t *env = listing->with_env ? environment_to_show(listing, instance) : NULL;
    listing->view.env = env;
    if (listing->written++ > 0)
        buf_add_char(&listing->out, ',');
    instance_view_write(&listing->out, instance, &listing->view);
}

static bool write_rows(void *data)
{
    struct listing *listing = data;
    while (listing->next < listing->ids.count) {
        struct instance *instance = instance_by_id(listing->ids.items[listing->next]);
        if (instance && listing->with_events &&
            !text_equal(listing->events_of, instance->app->name)) {
            request_events(listing, instance->app);
            return true;
        }
        if (instance)
            write_row(listing, instance);
        listing->next++;
        if (loop_slice_is_over())
            return false;
    }
    buf_add_char(&listing->out, ']');
    call_finish_result(listing->call, &listing->out);
    buf_free(&listing->out);
    intlist_free(&listing->ids);
    intlist_free(&listing->counting);
    intlist_free(&listing->pinged);
    json_decref(listing->events);
    free(listing->events_of);
    json_decref(listing->last_env);
    free(listing);
    return true;
}

/* Whether an event loop is neither known to be free nor known to be blocked. */
static bool awaits_answer(const struct listing *listing)
{
    for (size_t i = 0; i < listing->pinged.count; i++) {
        const struct instance *instance = instance_by_id(listing->pinged.items[i]);
        if (!instance || !process_has_event_loop(instance->process))
            continue;
        struct channel *channel = instance->process->channel;
        channel_catch_up(channel);
        /* A younger ping is the balancer's, and means that ours was answered. */
        int64_t ours = clock_steady_us() - listing->pinged_at_us;
        int64_t waited = channel_unanswered_us(channel);
        if (waited >= ours && waited < (int64_t)BLOCKED_AFTER_MS * 1000)
            return true;
    }
    return false;
}

static bool awaits_count(struct listing *listing, int64_t now)
{
    struct intlist *ids = &listing->counting;
    for (struct usage_figures figures; ids->count > 0; ids->count--) {
        const struct instance *instance = instance_by_id(ids->items[ids->count - 1]);
        if (instance && sampler_figures(instance, &figures) && figures.counting_since > 0 &&
            now < figures.counting_since + COUNT_PATIENCE_MS)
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
    } else if (awaits_count(listing, now) || awaits_answer(listing)) {
        timer_set(&listing->timer, now + 1, write_when_known, listing);
    } else {
        listing->next = 0;
        loop_run_sliced(write_rows, listing);
    }
}

static bool measure_rows(void *data)
{
    struct listing *listing = data;
    while (listing->next < listing->ids.count) {
        struct instance *instance = instance_by_id(listing->ids.items[listing->next++]);
        if (instance && instance->process)
            measure(listing, instance);
        if (loop_slice_is_over())
            return false;
    }
    write_when_known(listing);
    return true;
}

/* Returns whether any of them has a process. */
static bool ping_event_loops(struct listing *listing)
{
    bool any = false;
    for (size_t i = 0; i < listing->ids.count; i++) {
        const struct instance *instance = instance_by_id(listing->ids.items[i]);
        if (!instance || !instance->process)
            continue;
        any = true;
        /* One that is still booting has no event loop to speak of. */
        if (process_has_event_loop(instance->process) && instance->life.phase != PHASE_STARTING) {
            channel_ping(instance->process->channel);
            intlist_add(&listing->pinged, instance->id);
        }
    }
    listing->pinged_at_us = clock_steady_us();
    return any;
}

static void begin(void *data)
{
    struct listing *listing = data;
    bool measuring = listing->view.usage && ping_event_loops(listing);
    if (measuring)
        ports_refresh();
    loop_run_sliced(measuring ? measure_rows : write_rows, listing);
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
    if (listing->view.detail)
        own_user_look_up(begin, listing);
    else
        begin(listing);
}

void method_list(struct call *call)
{
    list(call, false);
}

void method_describe(struct call *call)
{
    list(call, true);
}
