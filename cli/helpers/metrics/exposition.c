#include "cli/helpers/metrics/exposition.h"

#include "src/base/text.h"

#include <string.h>

struct metric {
    const char *name; /* those that end in _total are counters */
    const char *help;
    const char *member;
    double divisor;
    bool defaults_to_zero; /* else an instance without the member has no sample */
};

static const struct metric up_metric = {.name = "pm_up", .help = "1 if the daemon answers."};
static const struct metric status_metric = {
    .name = "pm_status", .help = "1 for the status that the instance has, 0 for the others."};

static const struct metric instance_metrics[] = {
    {"pm_restarts_total", "Restarts of the instance.", "restarts", 1, true},
    {"pm_uptime_seconds", "Age of the main process.", "uptime", 1000, false},
    {"pm_cpu_percent", "CPU use of the process tree, in percent of one core.", "cpu", 1, true},
    {"pm_memory_bytes", "Resident memory of the process tree.", "memory", 1, true},
    {"pm_loop_lag_seconds", "Last delay of Node's event loop.", "lag", 1000, false},
    {"pm_healthy", "1 if the health check passes, 0 if it fails.", "health", 1, false},
    {"pm_requests_total", "HTTP requests that the relay gave the process.", "requests", 1, false},
    {"pm_client_errors_total", "Of those, answered with 4xx.", "client_errors", 1, false},
    {"pm_server_errors_total", "Of those, answered with 5xx or not at all.", "server_errors", 1,
     false},
    {"pm_request_seconds_total", "Time until their responses began.", "request_time", 1000, false},
    {"pm_dropped_log_bytes_total", "Output that could not be written to the log.",
     "dropped_log_bytes", 1, true},
};

static const char *const statuses[] = {"launching", "online",  "stopping",
                                       "stopped",   "errored", "waiting restart"};

struct sample {
    const struct metric *metric;
    const json_t *instance; /* this and `status` give the labels, and may be NULL */
    const char *status;
    double value;
};

typedef void sample_fn(void *sink, const struct sample *sample);

static void each_sample(const json_t *instances, sample_fn *take, void *sink)
{
    take(sink, &(struct sample){.metric = &up_metric, .value = instances != NULL});
    size_t index;
    const json_t *instance;
    json_array_foreach (instances, index, instance)
        for (size_t i = 0; i < COUNT_OF(statuses); i++)
            take(sink, &(struct sample){&status_metric, instance, statuses[i],
                                        text_equal(json_get_str(instance, "status"), statuses[i])});
    for (size_t i = 0; i < COUNT_OF(instance_metrics); i++) {
        const struct metric *metric = &instance_metrics[i];
        json_array_foreach (instances, index, instance) {
            const json_t *member = json_object_get(instance, metric->member);
            double value = json_is_string(member) ? text_equal(json_string_value(member), "healthy")
                                                  : json_number_value(member) / metric->divisor;
            if (member || metric->defaults_to_zero)
                take(sink, &(struct sample){metric, instance, NULL, value});
        }
    }
}

/* One byte that is not UTF-8 would make Prometheus refuse the whole scrape. */
static void write_label_value(struct buf *out, const char *text)
{
    for (size_t left = strlen(text), length; left > 0; text += length, left -= length) {
        length = text_utf8_length(text, left);
        if (length == 0) {
            buf_printf(out, "\\\\x%02x", (unsigned char)*text);
            length = 1;
        } else if (strchr("\\\"\n", *text)) {
            buf_printf(out, "\\%c", *text == '\n' ? 'n' : *text);
        } else {
            buf_add(out, text, length);
        }
    }
}

struct text_sink {
    struct buf *out;
    const struct metric *described;
};

static void write_sample(void *sink, const struct sample *sample)
{
    struct text_sink *text = sink;
    struct buf *out = text->out;
    const struct metric *metric = sample->metric;
    if (text->described != metric)
        buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                   text_ends_with(metric->name, "_total") ? "counter" : "gauge");
    text->described = metric;
    buf_add_str(out, metric->name);
    if (sample->instance) {
        buf_add_str(out, "{name=\"");
        write_label_value(out, json_get_str(sample->instance, "name"));
        buf_add_str(out, "\",id=\"");
        json_write_int(out, json_get_int(sample->instance, "id", 0));
        if (sample->status)
            buf_printf(out, "\",status=\"%s", sample->status);
        buf_add_str(out, "\"}");
    }
    buf_printf(out, " %.15g\n", sample->value);
}

void exposition_write(struct buf *out, const json_t *instances)
{
    each_sample(instances, write_sample, &(struct text_sink){.out = out});
}

static void append_sample(void *sink, const struct sample *sample)
{
    json_t *labels = json_object();
    if (sample->instance) {
        json_put_str(labels, "name", json_get_str(sample->instance, "name"));
        json_put_int(labels, "id", json_get_int(sample->instance, "id", 0));
        json_put_str(labels, "status", sample->status);
    }
    json_array_append_new(sink, json_pack("{ss so sf}", "metric", sample->metric->name, "labels",
                                          labels, "value", sample->value));
}

json_t *exposition_json(const json_t *instances)
{
    json_t *samples = json_array();
    each_sample(instances, append_sample, samples);
    return samples;
}
