#include "cli/view/outcome.h"

#include "cli/output/output.h"
#include "cli/view/instance.h"
#include "src/base/text.h"

#define NAMES_SHOWN 8

/* The changes less those of apps that failed: "started" would not be the truth about them. */
static json_t *successful_changes(const json_t *outcome)
{
    const json_t *failures = json_object_get(outcome, "failures");
    const json_t *all = json_object_get(outcome, "changes");
    json_auto_t *failed = json_object();
    for (size_t i = 0; i < json_array_size(failures); i++)
        json_put_bool(failed, json_get_str(json_array_get(failures, i), "name"), true);
    json_t *changes = json_array();
    for (size_t i = 0; i < json_array_size(all); i++)
        if (!json_object_get(failed, json_get_str(json_array_get(all, i), "name")))
            json_array_append(changes, json_array_get(all, i));
    return changes;
}

static void summarize_action(const json_t *changes, const char *action)
{
    AUTO_BUF struct buf names = {0};
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        if (text_equal(json_get_str(change, "action"), action) && ++count <= NAMES_SHOWN)
            buf_printf(&names, "%s%s", count > 1 ? ", " : "", json_get_str(change, "name"));
    }
    if (count > NAMES_SHOWN)
        buf_printf(&names, " and %zu more", count - NAMES_SHOWN);
    output_notice("%s %s", text_equal(action, "unchanged") ? "no change to" : action, names.data);
}

void outcome_print_summary(const json_t *outcome)
{
    json_auto_t *changes = successful_changes(outcome);
    AUTO_STRLIST struct strlist told = {0};
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const char *action = json_get_str(json_array_get(changes, i), "action");
        if (action && !strlist_contains(&told, action)) {
            strlist_add(&told, action);
            summarize_action(changes, action);
        }
    }
}

void outcome_print_changes(const json_t *outcome)
{
    json_auto_t *changes = successful_changes(outcome);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        AUTO_BUF struct buf keys = {0};
        add_value(&keys, json_object_get(change, "keys"));
        output_line("%-9s %s%s%s%s", json_get_str(change, "action"), json_get_str(change, "name"),
                    keys.length ? " (" : "", buf_str(&keys), keys.length ? ")" : "");
    }
}

static void mention_retries(const json_t *instances)
{
    for (size_t i = 0; i < json_array_size(instances); i++) {
        const json_t *instance = json_array_get(instances, i);
        if (text_equal(json_get_str(instance, "status"), "waiting restart")) {
            output_notice("%s will be tried again, until 'pm stop' or 'pm delete'",
                          json_get_str(instance, "name"));
            return;
        }
    }
}

void outcome_print_troubles(const json_t *outcome)
{
    const json_t *notices = json_object_get(outcome, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++)
        output_notice("%s", json_string_value(json_array_get(notices, i)));
    const json_t *failures = json_object_get(outcome, "failures");
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *failure = json_array_get(failures, i);
        output_error("%s: %s", json_get_str(failure, "name"), json_get_str(failure, "reason"));
        const char *log = json_get_str(failure, "log");
        if (log && *log)
            output_quote(log);
    }
    if (json_array_size(failures) > 0)
        mention_retries(json_object_get(outcome, "instances"));
}
