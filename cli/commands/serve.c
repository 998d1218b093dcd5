#include "cli/change.h"
#include "cli/commands/runtime.h"
#include "cli/commands/targets.h"
#include "cli/output/format.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/base/text.h"
#include "src/os/path.h"

#define DEFAULT_PORT 8080
#define HIGHEST_PORT 65535

/* The server takes its settings from the variables that PM2's does. */
static json_t *server_variables(const struct invocation *call, int64_t port)
{
    json_auto_t *caller = json_object();
    session_add_folder(call, caller);
    const char *folder = json_get_str(caller, "cwd");
    AUTO_FREE char *path =
        path_join(folder ? folder : ".", call->args.count > 0 ? call->args.items[0] : ".");
    json_t *variables = json_object();
    json_put_str(variables, "PM2_SERVE_PATH", path);
    json_put_str(variables, "PM2_SERVE_PORT", format_int(port).text);
    json_put_str(variables, "PM2_SERVE_SPA", flag_given(call, "spa") ? "true" : "false");
    json_put_str(variables, "PM2_SERVE_FTP", flag_given(call, "ftp") ? "true" : "false");
    json_put_str(variables, "PM2_SERVE_DOTFILES", flag_given(call, "dotfiles") ? "true" : "false");
    const char *user = flag_text(call, "basic-auth-username");
    json_put_str(variables, "PM2_SERVE_BASIC_AUTH", user ? "true" : "false");
    json_put_str(variables, "PM2_SERVE_BASIC_AUTH_USERNAME", user);
    json_put_str(variables, "PM2_SERVE_BASIC_AUTH_PASSWORD",
                 flag_text(call, "basic-auth-password"));
    return variables;
}

static int run_serve(struct invocation *call)
{
    const char *chosen = call->args.count > 1 ? call->args.items[1] : flag_text(call, "port");
    int64_t port = DEFAULT_PORT;
    if (chosen && (!text_to_int(chosen, &port) || port < 1 || port > HIGHEST_PORT))
        return output_misuse("'%s' is not a port", chosen);
    if (flag_given(call, "basic-auth-username") != flag_given(call, "basic-auth-password"))
        return output_misuse("--basic-auth-username and --basic-auth-password go together");

    AUTO_FREE char *name = xasprintf("static-page-server-%d", (int)port);
    if (!json_object_get(call->settings, "name"))
        json_put_str(call->settings, "name", name);
    json_put(call->settings, "env", server_variables(call, port));
    if (flag_given(call, "no-daemon")) {
        strlist_free(&call->args);
        strlist_add(&call->args, "serve");
        return runtime_exec(call);
    }
    json_auto_t *apps = json_pack("[o]", targets_script_app(call, "serve"));
    const char *existing = flag_given(call, "force") ? "restart" : "refuse";
    return change_run(call, "start", targets_app_params(call, apps, existing));
}

static const struct flag flags[] = {
    {"spa", 0, NULL, "Answer unknown paths with index.html"},
    {"ftp", 0, NULL, "List the files of a folder that has no index.html"},
    {"dotfiles", 0, NULL, "Serve names that start with a dot too"},
    {"basic-auth-username", 0, "NAME", "Ask for this user name"},
    {"basic-auth-password", 0, "PASSWORD", "And for this password"},
    {"force", 'f', NULL, "Replace a running server of the same name"},
    {"no-daemon", 0, NULL, "Stay in the foreground, like 'pm runtime'"},
    {"port", 0, "PORT", NULL},
    {0},
};

const struct command serve_command = {
    .name = "serve",
    .aliases = "expose",
    .usage = "[FOLDER [PORT]]",
    .summary = "Serve a folder over HTTP",
    .run = run_serve,
    .flags = flags,
    .max_args = 2,
    .completes = COMPLETE_FILES,
    .app_flags = true,
};
