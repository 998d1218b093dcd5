/* pm import: from PM2's saved list to running apps, or to a config file. */
#include "cli/change.h"
#include "cli/commands/targets.h"
#include "cli/config/pm2_dump.h"
#include "cli/config/report.h"
#include "cli/output/output.h"
#include "src/config/convert.h"
#include "src/config/spec_list.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DUMP_SIZE_MAX ((size_t)64 * 1024 * 1024)

static char *dump_path(const struct invocation *call)
{
    const char *home = getenv("PM2_HOME");
    json_auto_t *usual = convert_path("~/.pm2");
    AUTO_FREE char *saved = path_join(home && *home ? home : json_string_value(usual), "dump.pm2");
    return config_file_identity(call->args.count > 0 ? call->args.items[0] : saved);
}

static json_t *read_dump(const char *path)
{
    AUTO_BUF struct buf text = {0};
    if (!file_read(path, &text, DUMP_SIZE_MAX)) {
        output_error("cannot read %s: %s%s", path, strerror(errno),
                     errno == ENOENT ? "; 'pm2 save' writes it" : "");
        return NULL;
    }
    struct error error = {"expected a list of processes"};
    json_auto_t *dump = json_read(buf_str(&text), text.length, &error);
    if (json_is_array(dump))
        return json_incref(dump);
    output_error("%s is not a PM2 dump: %s", path, error.text);
    return NULL;
}

static bool pm2_is_running(const char *pm2_home)
{
    AUTO_BUF struct buf pid = {0}, title = {0};
    AUTO_FREE char *pid_path = path_join(pm2_home, "pm2.pid");
    file_read(pid_path, &pid, 32);
    AUTO_FREE char *title_path = xasprintf("/proc/%ld/cmdline", strtol(buf_str(&pid), NULL, 10));
    return file_read(title_path, &title, 65536) && strstr(buf_str(&title), "God Daemon");
}

static void print_config(json_t *apps)
{
    json_auto_t *config = json_pack("{sO}", "apps", apps);
    AUTO_FREE char *text = json_dumps(config, JSON_INDENT(2));
    AUTO_BUF struct buf out = {0};
    buf_printf(&out, "%s\n", text ? text : "");
    output_data(&out);
}

static int run_import(struct invocation *call)
{
    AUTO_FREE char *path = dump_path(call), *pm2_home = path_parent(path);
    json_auto_t *dump = read_dump(path);
    if (!dump)
        return EXIT_FAILED;
    json_auto_t *apps = pm2_dump_apps(dump, pm2_home);
    if (json_array_size(apps) == 0)
        return output_error("%s holds no apps", path);
    AUTO_STRLIST struct strlist errors = {0}, warnings = {0};
    json_auto_t *specs = spec_list_normalize(path, apps, pm2_home, &errors, &warnings);
    config_report(&errors, &warnings);
    if (flag_given(call, "print")) {
        print_config(apps);
        return specs ? EXIT_DONE : EXIT_FAILED;
    }
    if (!specs)
        return output_error("nothing was started; mend the output of --print, and start that");
    if (!flag_given(call, "force") && pm2_is_running(pm2_home))
        return output_error("PM2 is still running, so its apps would run twice; run 'pm2 kill' "
                            "first, or add --force");
    /* The dump has each app's whole environment, so this shell's adds nothing. */
    json_t *params = json_pack("{sOs{}}", "apps", specs, "env");
    return change_run(call, "start", params);
}

static const struct flag flags[] = {
    {"print", 0, NULL, "Print a JSON config file, and start nothing"},
    {"force", 'f', NULL, "Start the apps even if PM2 is running"},
    NO_WAIT_FLAG,
    {0},
};

const struct command import_command = {
    .name = "import",
    .usage = "[DUMP]",
    .summary = "Start the apps that 'pm2 save' recorded",
    .run = run_import,
    .flags = flags,
    .max_args = 1,
    .completes = COMPLETE_FILES,
    .local_only = true,
};
