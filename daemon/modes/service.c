#include "daemon/modes/service.h"

#include "daemon/control/call.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/keeper/keeper.h"
#include "daemon/supervise/operations/app_control.h"
#include "src/base/text.h"
#include "src/config/ini_file.h"
#include "src/config/spec_list.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <dirent.h>

#define STATUS_DELAY_MS 500

static struct timer *status_timer;

static void send_status(const char *first)
{
    int online = 0, wanted = 0;
    FOR_EACH_APP (app) {
        FOR_EACH_INSTANCE (app, instance) {
            online += instance_counts(instance) && instance->life.phase == PHASE_ONLINE;
            wanted += instance_counts(instance);
        }
    }
    AUTO_FREE char *text = xasprintf("%sSTATUS=%d of %d instances online", first, online, wanted);
    keeper_notify(text);
}

static void on_status_timer(UNUSED void *data)
{
    if (!supervisor.shutting_down)
        send_status("");
}

void service_note_change(void)
{
    if (!status_timer)
        timer_set(&status_timer, clock_steady_ms() + STATUS_DELAY_MS, on_status_timer, NULL);
}

void service_announce_ready(void)
{
    send_status("READY=1\n");
}

/* An app that fails is the app's trouble: the service is ready all the same. */
static void on_started(UNUSED bool ok)
{
    service_announce_ready();
}

static int is_ini_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".ini");
}

/* Adds the apps of every file that has no error, and the paths of those that do. */
static void read_folder(const char *folder, json_t *specs, struct strlist *broken)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_ini_file, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = path_join(folder, entries[i]->d_name);
        AUTO_STRLIST struct strlist problems = {0};
        AUTO_STRLIST struct strlist warnings = {0};
        json_auto_t *apps = ini_file_load_apps(path, &problems, &warnings);
        for (size_t n = 0; n < problems.count + warnings.count; n++)
            daemon_log("%s",
                       n < problems.count ? problems.items[n] : warnings.items[n - problems.count]);
        if (json_array_extend(specs, apps) < 0)
            strlist_add(broken, path);
        free(entries[i]);
    }
    free(entries);
}

static void delete_those_that_left(const char *folder, const json_t *specs,
                                   const struct strlist *broken)
{
    json_auto_t *names = spec_list_names(specs);
    AUTO_FREE char *plain_folder = path_join("/", folder);
    FOR_EACH_APP (app) {
        const char *file = app->release->config.config_file;
        AUTO_FREE char *parent = file ? path_parent(file) : NULL;
        if (text_equal(parent, plain_folder) && !json_object_get(names, app->name) &&
            !strlist_contains(broken, file))
            app_stop(&(struct origin){.why = "its file no longer has it"}, app, NULL, INPUT_REMOVE);
    }
}

static void start_stored(UNUSED bool ok)
{
    rpc_call_self("resurrect", json_pack("{s:b}", "stored", true), on_started);
}

void service_boot(const char *apps_folder)
{
    json_t *specs = json_array();
    AUTO_STRLIST struct strlist broken = {0};
    if (apps_folder) {
        read_folder(apps_folder, specs, &broken);
        delete_those_that_left(apps_folder, specs, &broken);
    }
    rpc_call_self("apply", json_pack("{s:o,s:b}", "apps", specs, "wait", false), start_stored);
}
