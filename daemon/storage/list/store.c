#include "daemon/storage/list/store.h"

#include "daemon/io/log/daemon_log.h"
#include "daemon/storage/list/durable_file.h"
#include "daemon/storage/list/list_file.h"
#include "daemon/supervise/model/changes.h"
#include "daemon/supervise/process/prepare.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/home.h"

#include <errno.h>
#include <unistd.h>

#define GATHER_MS 200
#define RETRY_MS 5000
#define SLACK ((size_t)16 * 1024)

struct sync_request {
    store_done_fn *done;
    void *data;
    struct sync_request *prev, *next;
};

static struct {
    bool enabled;
    bool protected; /* a damaged file is still in place, and must not be written over */
    bool stale;     /* the file is behind in ways that `changed` does not list */
    bool writing;
    bool appending;
    size_t size;
    size_t rewrite_at;
    struct sync_request *of_this_write, *of_next_write;
    struct timer *timer;
    struct strlist changed; /* the names of apps whose records are behind */
    char *damage;
    char *trouble;
} store;

void store_enable(void)
{
    store.enabled = true;
}

static void list_app(const json_t *entry)
{
    struct caller_env *caller = caller_env_get(json_object_get(entry, "env"));
    struct release *release = release_new(json_object_get(entry, "spec"), caller, 0);
    const json_t *instances = json_object_get(entry, "instances");
    struct app *app =
        app_find(release->config.name) ? NULL : app_new(release->config.name, release);
    for (size_t i = 0; app && i < json_array_size(instances); i++) {
        int id, index, enabled;
        json_unpack(json_array_get(instances, i), "[iib]", &id, &index, &enabled);
        id = instance_by_id(id) ? supervisor.next_id : id;
        struct instance *instance = instance_new(app, ROLE_PRIMARY, id, index, 0);
        instance->dormant = enabled;
        instance->reason =
            enabled ? xstrdup("not started since the daemon was: see pm resurrect") : NULL;
    }
    prepare_description(release);
    release_drop(release);
    caller_env_drop(caller);
}

/* Of the apps that may have changed, finds those whose records have. */
static void collect_changes(void)
{
    AUTO_STRLIST struct strlist names = changes_take_apps(CHANGES_FOR_STORED_LIST);
    for (size_t i = 0; i < names.count; i++) {
        struct app *app = app_find(names.items[i]);
        uint64_t hash = app ? list_file_app_hash(app) : 0;
        if (!app || app->written[CHANGES_FOR_STORED_LIST] != hash)
            strlist_add(&store.changed, names.items[i]);
        if (app)
            app->written[CHANGES_FOR_STORED_LIST] = hash;
    }
}

static void forget_changes(void)
{
    collect_changes();
    strlist_free(&store.changed);
}

void store_load(void)
{
    struct error notice;
    AUTO_FREE char *path = home_path(LIST_FILE_NAME);
    AUTO_BUF struct buf text = {0};
    int cause = file_read(path, &text, DURABLE_READ_MAX) ? 0 : errno;
    json_auto_t *apps = list_file_take(path, &text, cause, &notice);
    for (size_t i = 0; i < json_array_size(apps); i++)
        list_app(json_array_get(apps, i));
    forget_changes();
    if (!notice.text[0])
        return;
    store.damage = xstrdup(notice.text);
    store.protected = access(path, F_OK) == 0;
    store_invalidate();
    store_sync(NULL, NULL);
}

static void on_timer(UNUSED void *data)
{
    store_sync(NULL, NULL);
}

void store_note_change(void)
{
    if (!store.timer)
        timer_set(&store.timer, clock_steady_ms() + GATHER_MS, on_timer, NULL);
}

void store_invalidate(void)
{
    store.stale = true;
    store.rewrite_at = 0;
    store_note_change();
}

static bool has_changes(void)
{
    collect_changes();
    return store.stale || store.changed.count > 0;
}

static void write_changes(void);

static void on_written(UNUSED void *data, int cause)
{
    store.writing = false;
    if (cause != 0)
        store_invalidate();
    if (cause == ENOENT && store.appending) {
        DL_CONCAT(store.of_next_write, store.of_this_write);
        store.of_this_write = NULL;
        write_changes();
        return;
    }
    AUTO_FREE char *before = store.trouble;
    store.trouble = cause == 0
                        ? NULL
                        : xasprintf("the app list cannot be stored in %s (%s), so changes would "
                                    "not outlast a reboot; pm keeps trying",
                                    home_folder(), durable_strerror(cause));
    if (store.trouble && !before)
        daemon_log("%s", store.trouble);
    if (store.trouble)
        timer_set(&store.timer, clock_steady_ms() + RETRY_MS, on_timer, NULL);

    struct sync_request *listeners = store.of_this_write, *listener, *next;
    store.of_this_write = NULL;
    if (store.of_next_write)
        write_changes();
    DL_FOREACH_SAFE (listeners, listener, next) {
        if (listener->done)
            listener->done(listener->data, store.trouble);
        free(listener);
    }
}

static void write_changes(void)
{
    AUTO_FREE char *path = home_path(LIST_FILE_NAME);
    struct buf out = {0};
    collect_changes();
    /* With no app left, no environment should be left in the file either. */
    bool whole = store.size >= store.rewrite_at || !supervisor.apps;
    if (whole) {
        list_file_add_all(&out, RECORDS_LIST);
        store.size = 0;
        store.rewrite_at = 2 * out.length + SLACK;
    } else {
        for (size_t i = 0; i < store.changed.count; i++) {
            const char *name = store.changed.items[i];
            list_file_add_app(&out, RECORDS_LIST, name, app_find(name));
        }
        records_commit(&out);
    }
    store.size += out.length;
    store.appending = !whole;
    store.stale = false;
    store.writing = true;
    store.of_this_write = store.of_next_write;
    store.of_next_write = NULL;
    forget_changes();
    timer_cancel(&store.timer);
    (whole ? durable_replace : durable_append)(path, &out, on_written, NULL);
}

void store_sync(store_done_fn *done, void *data)
{
    if (!store.enabled || store.protected)
        forget_changes();
    if (!store.enabled || store.protected || (!store.writing && !has_changes())) {
        if (done)
            done(data, store.protected ? store.damage : NULL);
        return;
    }
    struct sync_request *listener = xmalloc(sizeof *listener);
    *listener = (struct sync_request){.done = done, .data = data};
    if (has_changes())
        DL_APPEND(store.of_next_write, listener);
    else
        DL_APPEND(store.of_this_write, listener);
    if (!store.writing)
        write_changes();
}

void store_add_notices(struct strlist *notices)
{
    if (store.damage)
        strlist_add(notices, store.damage);
    if (store.trouble)
        strlist_add(notices, store.trouble);
}
