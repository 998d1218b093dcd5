#include "daemon/supervise/model/changes.h"

static struct strlist changed_apps[CHANGE_READERS];
static struct intlist changed_keys;

void changes_note_app(struct app *app)
{
    if (changed_apps[CHANGES_FOR_STORED_LIST].count == 0)
        supervisor.hooks->list_changed();
    for (int reader = 0; reader < CHANGE_READERS; reader++) {
        if (!app->is_in[reader])
            strlist_add(&changed_apps[reader], app->name);
        app->is_in[reader] = true;
    }
}

void instance_changed(struct instance *instance)
{
    if (!instance->journal_is_behind)
        intlist_add(&changed_keys, instance->key);
    instance->journal_is_behind = true;
}

bool changes_are_pending(enum change_reader reader)
{
    return changed_apps[reader].count > 0 ||
           (reader == CHANGES_FOR_JOURNAL && changed_keys.count > 0);
}

struct strlist changes_take_apps(enum change_reader reader)
{
    struct strlist names = changed_apps[reader];
    changed_apps[reader] = (struct strlist){0};
    for (size_t i = 0; i < names.count; i++) {
        struct app *app = app_find(names.items[i]);
        if (app)
            app->is_in[reader] = false;
    }
    return names;
}

struct intlist changes_take_instance_keys(void)
{
    struct intlist keys = changed_keys;
    changed_keys = (struct intlist){0};
    for (size_t i = 0; i < keys.count; i++) {
        struct instance *instance = instance_by_key(keys.items[i]);
        if (instance)
            instance->journal_is_behind = false;
    }
    return keys;
}
