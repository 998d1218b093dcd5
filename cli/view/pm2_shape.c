#include "cli/view/pm2_shape.h"

#include "cli/output/terminal.h"
#include "src/base/date_format.h"
#include "src/base/text.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *theirs, *ours;
} renamed[] = {
    {"pm_id", "id"},
    {"name", "name"},
    {"namespace", "namespace"},
    {"status", "status"},
    {"instances", "instances"},
    {"pm_uptime", "started_at"},
    {"created_at", "created_at"},
    {"restart_time", "restarts"},
    {"unstable_restarts", "unstable_restarts"},
    {"exit_code", "exit_code"},
    {"exit_signal", "exit_signal"},
    {"pm_exec_path", "script"},
    {"pm_cwd", "cwd"},
    {"exec_interpreter", "interpreter"},
    {"pm_out_log_path", "out_log"},
    {"pm_err_log_path", "error_log"},
    {"pm_log_path", "combined_log"},
    {"pm_pid_path", "pid_file"},
    {"username", "user"},
    {"version", "version"},
    {"node_version", "node_version"},
    {"env", "env"},
};

static void copy_member(json_t *to, const char *key, const json_t *from, const char *member)
{
    json_t *value = json_object_get(from, member);
    if (value)
        json_put(to, key, json_incref(value));
}

static void copy_members(json_t *to, json_t *from)
{
    const char *key;
    json_t *value;
    json_object_foreach (from, key, value)
        json_put(to, key, json_incref(value));
}

static void add_settings(json_t *shape, json_t *settings)
{
    json_put_bool(shape, "autorestart", true);
    json_put_bool(shape, "autostart", true);
    json_put_bool(shape, "treekill", true);
    json_put_str(shape, "instance_var", "NODE_APP_INSTANCE");
    json_put(shape, "node_args", json_array());
    copy_members(shape, settings);
    if (json_get_bool(settings, "time", false))
        json_put_str(shape, "log_date_format", DATE_FORMAT_SECONDS);
    const json_t *watch = json_object_get(settings, "watch");
    size_t paths = json_array_size(watch);
    if (paths == 0 || (paths == 1 && text_equal(json_string_value(json_array_get(watch, 0)), ".")))
        json_put_bool(shape, "watch", paths == 1);
}

/* PM2 keeps variables, settings and state in one object. Here the later ones win. */
static json_t *pm2_env(const json_t *instance)
{
    json_t *shape = json_object(), *settings = json_object_get(instance, "settings");
    copy_members(shape, json_object_get(instance, "env"));
    add_settings(shape, settings);
    json_put_str(shape, "version", "N/A");
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        copy_member(shape, renamed[i].theirs, instance, renamed[i].ours);
    const char *instance_var = json_get_str(settings, "instance_var");
    copy_member(shape, instance_var ? instance_var : "NODE_APP_INSTANCE", instance, "index");
    bool cluster = text_equal(json_get_str(instance, "mode"), "cluster");
    json_put_str(shape, "exec_mode", cluster ? "cluster_mode" : "fork_mode");
    json_put(shape, "axm_monitor", json_object());
    json_put(shape, "axm_options", json_object());
    json_put(shape, "axm_actions", json_array());
    return shape;
}

json_t *pm2_process(const json_t *instance)
{
    static const char *const beyond_pm2[] = {"ports",  "lag",    "blocked",
                                             "health", "reason", "next_try"};
    json_t *process = json_object(), *monit = json_object();
    json_put_int(process, "pid", json_get_int(instance, "pid", 0));
    copy_member(process, "name", instance, "name");
    json_put(process, "pm2_env", pm2_env(instance));
    copy_member(process, "pm_id", instance, "id");
    json_put(process, "monit", monit);
    json_put_int(monit, "memory", json_get_int(instance, "memory", 0));
    json_put_int(monit, "cpu", 0);
    copy_member(monit, "cpu", instance, "cpu");
    for (size_t i = 0; i < COUNT_OF(beyond_pm2); i++)
        copy_member(monit, beyond_pm2[i], instance, beyond_pm2[i]);
    return process;
}

static void inspect_string(struct buf *out, const char *text)
{
    buf_add_char(out, '\'');
    while (*text) {
        size_t length = strcspn(text, "'\\");
        terminal_add_text(out, text, length);
        text += length;
        if (*text)
            buf_add(out, (char[]){'\\', *text++}, 2);
    }
    buf_add_char(out, '\'');
}

static void inspect_key(struct buf *out, const char *key)
{
    bool bare = *key && !isdigit((unsigned char)*key);
    for (const char *at = key; *at; at++)
        bare &= isalnum((unsigned char)*at) || *at == '_';
    if (bare)
        buf_add_str(out, key);
    else
        inspect_string(out, key);
    buf_add_str(out, ": ");
}

static void start_line(struct buf *out, bool after_item, size_t depth)
{
    buf_add_str(out, after_item ? ",\n" : "\n");
    while (depth-- > 0)
        buf_add_str(out, "  ");
}

static void inspect(struct buf *out, json_t *value, size_t depth)
{
    if (json_is_string(value)) {
        inspect_string(out, json_string_value(value));
        return;
    }
    if (json_object_size(value) + json_array_size(value) == 0) {
        json_write(out, value);
        return;
    }
    buf_add_char(out, json_is_array(value) ? '[' : '{');
    size_t count = 0;
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        start_line(out, count++ > 0, depth + 1);
        inspect_key(out, key);
        inspect(out, member, depth + 1);
    }
    json_array_foreach (value, count, member) {
        start_line(out, count > 0, depth + 1);
        inspect(out, member, depth + 1);
    }
    start_line(out, false, depth);
    buf_add_char(out, json_is_array(value) ? ']' : '}');
}

void pm2_inspect(struct buf *out, const json_t *value)
{
    inspect(out, (json_t *)value, 0);
    buf_add_char(out, '\n');
}
