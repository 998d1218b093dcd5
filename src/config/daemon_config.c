#include "src/config/daemon_config.h"

#include "src/base/nearest.h"
#include "src/config/config_text.h"
#include "src/config/convert.h"
#include "src/config/ini_reader.h"
#include "src/os/home.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct app_option daemon_options[] = {
    {.key = "socket_group", .type = OPTION_TEXT},
    {.key = "log_max_size", .type = OPTION_SIZE},
    {.key = "log_retain", .type = OPTION_INTEGER, .most = 10000},
};

static bool on_section(void *data UNUSED, const char *name, int line UNUSED, struct error *error)
{
    return strcasecmp(name, "daemon") == 0 || fail(error, "expected [daemon], not [%.80s]", name);
}

static bool on_entry(void *settings, const char *key, const char *written, int line UNUSED,
                     struct error *error)
{
    struct nearest search = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(daemon_options); i++) {
        const struct app_option *option = &daemon_options[i];
        nearest_offer(&search, option->key);
        if (strcasecmp(key, option->key) != 0)
            continue;
        AUTO_FREE char *text = ini_without_comment(written);
        ini_unquote(text);
        json_auto_t *raw = json_text(text);
        json_t *value = option_convert(option, raw, NULL, error);
        if (value)
            json_put(settings, option->key, value);
        return value || fail(error, "%s: %s", option->key, error->text);
    }
    AUTO_FREE char *unknown = describe_unknown_key(key, search.best);
    return fail(error, "%s", unknown);
}

static bool read_settings(const char *path, json_t *settings, struct error *error)
{
    static const struct ini_visitor visitor = {.section = on_section, .entry = on_entry};
    AUTO_BUF struct buf text = {0};
    AUTO_STRLIST struct strlist errors = {0};
    if (!config_text_read(path, &text, error))
        return errno == ENOENT || errno == ENOTDIR;
    return ini_read(path, text.data, &visitor, settings, &errors) ||
           fail(error, "%s", errors.items[0]);
}

bool daemon_config_load(struct daemon_config *config, struct error *error)
{
    json_auto_t *settings = json_object();
    AUTO_FREE char *own_path = home_path("pm.conf");
    bool ok = (geteuid() != 0 || read_settings(SYSCONFDIR "/pm/pm.conf", settings, error)) &&
              read_settings(own_path, settings, error);
    if (!ok)
        json_object_clear(settings);
    const char *group = json_get_str(settings, "socket_group");
    *config = (struct daemon_config){
        .socket_group = group ? xstrdup(group) : NULL,
        .log_max_size = json_get_int(settings, "log_max_size", INT64_C(50) << 20),
        .log_retain = json_get_int(settings, "log_retain", 10),
    };
    return ok;
}
