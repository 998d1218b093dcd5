#include "daemon/control/methods.h"

#include "daemon/supervise/model/model.h"
#include "src/base/text.h"

// clang-format off
#define TAKES(...) .parameters = (const struct parameter[]){__VA_ARGS__, {0}}
#define TAKES_NONE .parameters = (const struct parameter[]){{0}}
#define MAY(key, kind) {.name = (key), .type = (kind)}
#define MUST(key, kind) {.name = (key), .type = (kind), .presence = PARAMETER_REQUIRED}
#define LEGACY(key, kind) {.name = (key), .type = (kind), .presence = PARAMETER_LEGACY}
#define FLAG(key) MAY(key, TYPE_FLAG)
#define WORD(key, ...) \
    {.name = (key), .type = TYPE_WORD, .words = (const char *const[]){__VA_ARGS__, NULL}}
#define EITHER(need, key, kind, other_key, other_kind) \
    {.name = (key), .type = (kind), .presence = (need), .alternative = (other_key)}, \
    MAY(other_key, other_kind)

/* Groups that several methods share. */
#define LOOKUP MAY("cwd", TYPE_PATH), FLAG("ignore_missing")
#define TARGETS EITHER(PARAMETER_REQUIRED, "targets", TYPE_TARGETS, "names", TYPE_NAMES), LOOKUP
#define TARGETS_OR_ALL \
    EITHER(PARAMETER_OPTIONAL, "targets", TYPE_TARGETS, "names", TYPE_NAMES), LOOKUP
#define OUTCOME FLAG("wait"), FLAG("progress")
#define VIEW FLAG("usage"), FLAG("env"), FLAG("env_changes")
#define APPS MUST("apps", TYPE_APPS), MAY("env", TYPE_ENVIRONMENT), MAY("cwd", TYPE_PATH)
#define NEW_SETTINGS MAY("settings", TYPE_SETTINGS), MAY("env", TYPE_ENVIRONMENT)
#define PARALLEL MAY("parallel", TYPE_COUNT)
#define LEGACY_PARALLEL LEGACY("parallel", TYPE_COUNT)

struct method methods[] = {
    {"ping", method_ping, TAKES_NONE, .during_shutdown = true},
    {"list", method_list, TAKES(TARGETS_OR_ALL, VIEW, FLAG("detail")), .during_shutdown = true},
    {"describe", method_describe, TAKES(TARGETS, VIEW), .during_shutdown = true},
    {"start", method_start_apps, .form = "apps",
     TAKES(APPS, WORD("existing", "refuse", "restart", "reload", "add"), PARALLEL, OUTCOME)},
    {"start", method_start, .form = "targets", TAKES(TARGETS, OUTCOME, LEGACY_PARALLEL)},
    {"restart", method_restart, TAKES(TARGETS, NEW_SETTINGS, OUTCOME, LEGACY_PARALLEL)},
    {"reload", method_reload, TAKES(TARGETS, NEW_SETTINGS, PARALLEL, OUTCOME)},
    {"apply", method_apply,
     TAKES(APPS, FLAG("dry_run"), MAY("prune", TYPE_PATH), PARALLEL, OUTCOME)},
    {"stop", method_stop, TAKES(TARGETS, OUTCOME, LEGACY_PARALLEL)},
    {"delete", method_delete, TAKES(TARGETS, OUTCOME, LEGACY_PARALLEL)},
    {"scale", method_scale,
     TAKES(MUST("name", TYPE_TARGET),
           EITHER(PARAMETER_REQUIRED, "instances", TYPE_COUNT, "delta", TYPE_DELTA), LOOKUP,
           OUTCOME)},
    {"reset", method_reset, TAKES(TARGETS, OUTCOME)},
    {"signal", method_signal, TAKES(TARGETS, MUST("signal", TYPE_SIGNAL), OUTCOME),
     .during_shutdown = true},
    {"send", method_send, TAKES(TARGETS, MUST("data", TYPE_TEXT), OUTCOME),
     .during_shutdown = true},
    {"wait", method_wait,
     TAKES(TARGETS, MAY("timeout", TYPE_DURATION),
           WORD("status", "online", "stopped", "errored", "launching", "stopping",
                "waiting restart")),
     .during_shutdown = true},
    {"flush", method_flush, TAKES(TARGETS_OR_ALL, OUTCOME), .during_shutdown = true},
    {"reload_logs", method_reload_logs, TAKES(LEGACY("progress", TYPE_FLAG)),
     .during_shutdown = true},
    {"save", method_save, TAKES(FLAG("force"))},
    {"resurrect", method_resurrect, TAKES(FLAG("stored"), OUTCOME)},
    {"cleardump", method_cleardump, TAKES(LEGACY("progress", TYPE_FLAG))},
    {"subscribe", method_subscribe, TAKES(TARGETS_OR_ALL, MAY("after", TYPE_POSITION)),
     .during_shutdown = true},
    {"update", method_update, TAKES(MAY("program", TYPE_PATH))},
    {"kill", method_kill, TAKES(FLAG("keep_list")), .during_shutdown = true},
    {0},
};
// clang-format on

const struct method *method_find(const char *name, const json_t *params)
{
    const struct method *found = NULL;
    for (const struct method *method = methods; method->name; method++) {
        if (!text_equal(method->name, name))
            continue;
        found = method;
        if (!method->form || json_object_get(params, method->form))
            break;
    }
    return found;
}

bool method_accepts(const struct method *method, json_t *params, struct error *error)
{
    AUTO_FREE char *form =
        method->form ? xasprintf("%s with \"%s\"", method->name, method->form) : NULL;
    return parameters_check(method->parameters, params, form ? form : method->name, error);
}

void methods_dispatch(struct call *call, const char *name)
{
    const struct method *method = method_find(name, call->params);
    struct error error;
    if (!method)
        call_fail(call, RPC_UNKNOWN_METHOD, "there is no method \"%.64s\"", name);
    else if (!method_accepts(method, call->params, &error))
        call_fail(call, RPC_INVALID_PARAMS, "%s", error.text);
    else if (supervisor.shutting_down && !method->during_shutdown)
        call_fail(call, RPC_BUSY, "the daemon is shutting down");
    else
        method->run(call);
}
