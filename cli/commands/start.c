#include "cli/change.h"
#include "cli/commands/follow.h"
#include "cli/commands/runtime.h"
#include "cli/commands/targets.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/base/text.h"

#include <sys/stat.h>

struct start_plan {
    json_t *scripts;
    struct strlist known;
    bool known_all_stopped;
};

static bool all_stopped(const json_t *instances)
{
    for (size_t i = 0; i < json_array_size(instances); i++)
        if (!text_equal(json_get_str(json_array_get(instances, i), "status"), "stopped"))
            return false;
    return json_array_size(instances) > 0;
}

static json_t *find_instances(const struct invocation *call, const char *word)
{
    /* A path is no name, and between slashes the daemon would take it for a pattern. */
    if (*word == '/')
        return json_array();
    return session_call(call, "list",
                        json_pack("{s:[o], s:b, s:b}", "targets", json_text(word), "ignore_missing",
                                  true, "usage", false));
}

static bool plan_word(struct start_plan *plan, const struct invocation *call, const char *word)
{
    json_auto_t *instances = find_instances(call, word);
    if (!instances)
        return false;
    struct stat status;
    bool is_file = !session_host(call) && stat(word, &status) == 0 && !S_ISDIR(status.st_mode);
    if (targets_means_known(word, instances, call->settings, is_file)) {
        strlist_add(&plan->known, word);
        plan->known_all_stopped &= all_stopped(instances);
    } else {
        json_array_append_new(plan->scripts, targets_script_app(call, word));
    }
    return true;
}

/* As in PM2, starting an app that runs, by its name or from a file, restarts it. */
static void carry_out(struct change *change, const struct invocation *call,
                      const struct targets *targets, const struct start_plan *plan)
{
    if (targets->apps)
        change_call(change, call, "start", targets_app_params(call, targets->apps, "restart"));
    if (plan->known.count > 0) {
        bool as_stored = json_object_size(call->settings) == 0 && !flag_given(call, "update-env");
        change_call(change, call, as_stored && plan->known_all_stopped ? "start" : "restart",
                    targets_word_params(call, &plan->known));
    }
    if (json_array_size(plan->scripts) > 0) {
        const char *existing = flag_given(call, "force") ? "add" : "refuse";
        change_call(change, call, "start", targets_app_params(call, plan->scripts, existing));
    }
}

static int run_start(struct invocation *call)
{
    if (flag_given(call, "no-daemon"))
        return runtime_exec(call);
    AUTO_TARGETS struct targets targets = {0};
    int code = targets_read(&targets, call, false);
    if (code != EXIT_DONE)
        return code;
    if (!targets.apps && flag_given(call, "env"))
        output_warning("--env has no effect without a config file");

    struct start_plan plan = {.scripts = json_array(), .known_all_stopped = true};
    struct change change = {0};
    for (size_t i = 0; i < targets.words.count && !change.failed; i++)
        change.failed = !plan_word(&plan, call, targets.words.items[i]);
    carry_out(&change, call, &targets, &plan);
    json_decref(plan.scripts);
    strlist_free(&plan.known);

    json_auto_t *started = json_incref(json_object_get(change.outcome, "instances"));
    code = change_finish(&change, call);
    return code == EXIT_DONE && flag_given(call, "attach") ? follow_logs(call, started, false)
                                                           : code;
}

static const struct flag flags[] = {
    ENV_FLAG,
    ONLY_FLAG,
    NO_WAIT_FLAG,
    UPDATE_ENV_FLAG,
    {"force", 'f', NULL, "Add instances even if the script already runs"},
    {"attach", 0, NULL, "Then follow the logs"},
    {"no-daemon", 0, NULL, "Stay in the foreground, like 'pm runtime'"},
    {"no-auto-exit", 0, NULL, NULL},
    {"parallel", 0, "N", NULL},
    {"hp", 0, "FOLDER", NULL},
    IDLE_FLAG("mini-list", 'm'),
    {0},
};

const struct command start_command = {
    .name = "start",
    .usage = "[SCRIPT | 'COMMAND' | FILE | NAME]...",
    .summary = "Start a script, a command, a config file or a known app",
    .run = run_start,
    .flags = flags,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS | COMPLETE_FILES,
    .app_flags = true,
};
