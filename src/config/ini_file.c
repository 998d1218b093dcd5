#include "src/config/ini_file.h"

#include "src/base/text.h"
#include "src/config/app_config.h"
#include "src/config/config_text.h"
#include "src/config/convert.h"
#include "src/config/ini_reader.h"
#include "src/config/spec_list.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>

struct parser {
    const char *label;
    json_t *apps;
    json_t *app; /* NULL in [daemon] */
    struct strlist *warnings;
    int line;
};

static void warn(struct parser *parser, const char *key, const char *text)
{
    strlist_add_owned(parser->warnings,
                      xasprintf("%s:%d: %.80s: %s", parser->label, parser->line, key, text));
}

static void warn_unknown(struct parser *parser, const char *key)
{
    if (parser->warnings->count >= WARNINGS_MAX)
        return;
    AUTO_FREE char *text = describe_unknown_key(key, option_nearest(key));
    strlist_add_owned(parser->warnings, xasprintf("%s:%d: %s", parser->label, parser->line, text));
}

static json_t *convert(struct parser *parser, const struct app_option *option, const json_t *value,
                       struct error *error)
{
    AUTO_STRLIST struct strlist warnings = {0};
    json_t *converted = option_convert(option, value, &warnings, error);
    for (size_t i = 0; i < warnings.count; i++)
        warn(parser, option->key, warnings.items[i]);
    return converted;
}

static bool on_section(void *data, const char *heading, int line, struct error *error)
{
    struct parser *parser = data;
    parser->line = line;
    parser->app = NULL;
    if (strcasecmp(heading, "daemon") == 0) {
        warn(parser, "[daemon]", "ignored here; it belongs in pm.conf");
        return true;
    }
    const char *colon = strncasecmp(heading, "app", 3) == 0 ? heading + 3 : "";
    colon += strspn(colon, " \t");
    if (*colon != ':')
        return fail(error, "expected [app:NAME], not [%.80s]", heading);
    json_auto_t *written = json_text(colon + 1 + strspn(colon + 1, " \t"));
    json_t *name = convert(parser, option_find("name"), written, error);
    if (!name)
        return fail(error, "name: %s", error->text);
    parser->app = json_pack("{so}", "name", name);
    json_array_append_new(parser->apps, parser->app);
    return true;
}

enum value_kind {
    VALUE_PLAIN,
    VALUE_COMMAND, /* " ;" may be meant, while " #" starts a comment for a shell too */
    VALUE_ANY_TEXT /* both may be meant, as in a password */
};

static char *value_text(struct parser *parser, const char *key, const char *written,
                        enum value_kind kind, bool unquote)
{
    char *text = ini_without_comment(written);
    const char *comment = ini_comment(written);
    if ((unquote && ini_unquote(text)) || !comment || kind == VALUE_PLAIN ||
        (kind == VALUE_COMMAND && *comment == '#'))
        return text;
    free(text);
    warn(parser, key,
         "what follows ; or # is kept as part of the value; put the value in quotes, or the "
         "comment on a line of its own");
    return xstrdup(written);
}

static json_t *group_of(json_t *app, const char *key)
{
    if (!json_is_object(json_object_get(app, key)))
        json_put(app, key, json_object());
    return json_object_get(app, key);
}

static void put_once(struct parser *parser, json_t *object, const char *key, json_t *value)
{
    if (json_object_get(object, key) && strcmp(key, "name") != 0)
        warn(parser, key, "given twice; the last one counts");
    json_put(object, key, value);
}

/* env.KEY, env_NAME.KEY, health_check.KEY and rlimits.KEY */
static bool add_member(struct parser *parser, const char *key, const char *written,
                       struct error *error)
{
    const char *member = strchr(key, '.') + 1;
    AUTO_FREE char *group = xstrndup(key, member - key - 1);
    const struct app_option *option = option_find(group);
    if (!option && strncasecmp(group, "env_", 4) == 0) {
        memcpy(group, "env", 3);
    } else if (!option) {
        warn_unknown(parser, group);
        return true;
    } else if (option->type < OPTION_ENV) {
        return fail(error, "%s has no parts", option->key);
    }
    enum value_kind kind = strcasecmp(member, "command") == 0 ? VALUE_COMMAND : VALUE_PLAIN;
    if (!option || option->type == OPTION_ENV)
        kind = VALUE_ANY_TEXT;
    AUTO_FREE char *text = value_text(parser, key, written, kind, true);
    put_once(parser, group_of(parser->app, option ? option->key : group), member, json_text(text));
    return true;
}

static enum value_kind kind_of(const struct app_option *option, const char *bare)
{
    if (text_equal(option->key, "args"))
        return VALUE_ANY_TEXT;
    bool is_address = !strchr(bare, ' ') && strpbrk(bare, "/:0123456789");
    return text_equal(option->key, "script") || (option->type == OPTION_HEALTH && !is_address)
               ? VALUE_COMMAND
               : VALUE_PLAIN;
}

/* NULL for a list that is not valid JSON. */
static json_t *written_value(struct parser *parser, const struct app_option *option,
                             const char *written, struct error *error)
{
    AUTO_FREE char *bare = ini_without_comment(written);
    if (option_is_list(option) && *bare == '[' && text_ends_with(bare, "]")) {
        json_t *list = json_read(bare, strlen(bare), error);
        if (!list)
            fail(error, "expected a JSON list such as [\"a\", \"b\"]: %s", error->text);
        return list;
    }
    AUTO_FREE char *text = value_text(parser, option->key, written, kind_of(option, bare),
                                      option->type != OPTION_WORDS);
    return json_text(text);
}

static json_t *as_list(json_t *value)
{
    return json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
}

static bool add_setting(struct parser *parser, const struct app_option *option, const char *written,
                        struct error *error)
{
    if (option->type == OPTION_ENV)
        return fail(error, "write a line for each variable, as env.NAME = value");
    json_auto_t *raw = written_value(parser, option, written, error);
    json_auto_t *value = raw ? convert(parser, option, raw, error) : NULL;
    json_t *earlier = json_object_get(parser->app, option->key);
    if (!value || json_is_null(value)) {
        if (value)
            json_object_del(parser->app, option->key);
        return value;
    }
    if (json_is_object(value)) {
        json_object_update(group_of(parser->app, option->key), value);
    } else if (earlier && option_is_list(option)) {
        json_t *list = as_list(earlier);
        json_auto_t *more = as_list(value);
        json_array_extend(list, more);
        json_put(parser->app, option->key, list);
    } else {
        put_once(parser, parser->app, option->key, json_incref(value));
    }
    return true;
}

static bool on_entry(void *data, const char *key, const char *written, int line,
                     struct error *error)
{
    struct parser *parser = data;
    parser->line = line;
    if (!parser->app)
        return true;
    const struct app_option *option = option_find(key);
    bool ok = true;
    if (option)
        ok = add_setting(parser, option, written, error);
    else if (strchr(key, '.'))
        ok = add_member(parser, key, written, error);
    else
        warn_unknown(parser, key);
    return ok || fail(error, "%.80s: %s", key, error->text);
}

json_t *ini_file_parse_apps(const char *label, const char *text, struct strlist *errors,
                            struct strlist *warnings)
{
    static const struct ini_visitor visitor = {.section = on_section, .entry = on_entry};
    json_auto_t *apps = json_array();
    struct parser parser = {.label = label, .apps = apps, .warnings = warnings};
    return ini_read(label, text, &visitor, &parser, errors) ? json_incref(apps) : NULL;
}

json_t *ini_file_load_apps(const char *path, struct strlist *errors, struct strlist *warnings)
{
    AUTO_BUF struct buf text = {0};
    struct error error;
    if (!config_text_read(path, &text, &error)) {
        strlist_add(errors, error.text);
        return NULL;
    }
    json_auto_t *apps = ini_file_parse_apps(path, text.data, errors, warnings);
    AUTO_FREE char *folder = path_parent(path);
    for (size_t i = 0; i < json_array_size(apps); i++)
        json_put_str(json_array_get(apps, i), "config_file", path);
    return apps ? spec_list_normalize(path, apps, folder, errors, warnings) : NULL;
}
