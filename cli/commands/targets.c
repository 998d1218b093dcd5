#include "cli/commands/targets.h"

#include "cli/config/report.h"
#include "cli/output/format.h"
#include "cli/output/output.h"
#include "cli/pm2_names.h"
#include "cli/session.h"
#include "src/base/text.h"

#include <string.h>

void targets_free(struct targets *targets)
{
    json_decref(targets->apps);
    strlist_free(&targets->words);
}

/* As in PM2, where scripts pass these with a file and rely on their having no effect. */
static json_t *file_overrides(const struct invocation *call)
{
    static const char *const left_to_file[] = {"name", "instances"};
    json_t *overrides = json_copy(call->settings);
    for (size_t i = 0; i < COUNT_OF(left_to_file); i++)
        if (json_object_del(overrides, left_to_file[i]) == 0)
            output_warning("--%s has no effect on a config file; set it in the file",
                           left_to_file[i]);
    return overrides;
}

static bool read_file(struct targets *targets, const struct invocation *call, const char *path)
{
    const struct client *far = session_host(call) ? session_client(call) : NULL;
    if (session_host(call) && !far)
        return false;
    json_auto_t *overrides = file_overrides(call);
    struct config_request request = {
        .path = path,
        .env_name = flag_text(call, "env"),
        .only = flag_text(call, "only"),
        .overrides = overrides,
        .folder = far ? client_remote_folder(far) : NULL,
    };
    json_auto_t *apps = config_load_and_report(&request);
    if (!apps)
        return false;
    if (!targets->apps)
        targets->apps = json_array();
    json_array_extend(targets->apps, apps);
    return true;
}

int targets_read(struct targets *targets, const struct invocation *call, bool all_files)
{
    int64_t parallel;
    if (!flag_int(call, "parallel", 1, &parallel))
        return EXIT_MISUSE;
    if (call->args.count == 0) {
        const char *path = config_file_default();
        if (!path)
            return output_misuse(
                "an argument is missing, and there is no config file here: pm %s %s",
                call->command->name, call->command->usage);
        return read_file(targets, call, path) ? EXIT_DONE : EXIT_FAILED;
    }
    for (size_t i = 0; i < call->args.count; i++) {
        const char *word = call->args.items[i];
        if (!all_files && !config_file_recognize(word))
            strlist_add(&targets->words, word);
        else if (!read_file(targets, call, word))
            return EXIT_FAILED;
    }
    return EXIT_DONE;
}

json_t *targets_script_app(const struct invocation *call, const char *script)
{
    json_t *app = json_copy(call->settings);
    json_put_str(app, "script", script);
    return app;
}

static json_t *new_params(const struct invocation *call)
{
    json_t *params = json_object();
    session_add_folder(call, params);
    return params;
}

json_t *targets_app_params(const struct invocation *call, json_t *apps, const char *existing)
{
    for (size_t i = 0; i < json_array_size(apps); i++)
        pm2_names_add_defaults(json_array_get(apps, i));
    json_t *params = new_params(call);
    json_put(params, "apps", json_incref(apps));
    json_put_str(params, "existing", existing);
    session_add_environment(call, params);
    return params;
}

json_t *targets_word_params(const struct invocation *call, const struct strlist *words)
{
    json_t *params = new_params(call);
    json_put(params, "targets", json_from_strlist(words));
    if (json_object_size(call->settings) > 0)
        json_put(params, "settings", json_incref(call->settings));
    if (flag_given(call, "update-env") && session_host(call))
        output_warning("--update-env has no effect with --host: the environment stays here");
    else if (flag_given(call, "update-env"))
        session_add_environment(call, params);
    return params;
}

bool targets_means_known(const char *word, const json_t *instances, const json_t *settings,
                         bool is_file)
{
    /* `start npm --name api` is a new app even if one is named npm. */
    const char *new_name = json_get_str(settings, "name");
    if ((new_name && !text_equal(new_name, word)) || (is_file && strpbrk(word, "/.")))
        return false;
    if (text_equal(word, "all"))
        return true;
    for (size_t i = 0; i < json_array_size(instances); i++) {
        const json_t *instance = json_array_get(instances, i);
        if (text_equal(word, json_get_str(instance, "name")) ||
            text_equal(word, json_get_str(instance, "namespace")) ||
            text_equal(word, format_int(json_get_int(instance, "id", -1)).text))
            return true;
    }
    return false;
}
