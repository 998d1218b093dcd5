/* The types that are objects: env, rlimits and health_check. */
#include "src/config/convert.h"

#include "src/base/endpoint.h"
#include "src/base/nearest.h"
#include "src/base/text.h"
#include "src/config/values.h"

#include <ctype.h>
#include <string.h>

static json_t *variable_value(json_t *value)
{
    if (json_is_string(value))
        return json_incref(value);
    AUTO_FREE char *text = convert_to_text(value);
    if (text)
        return json_text(text);
    AUTO_BUF struct buf written = {0};
    json_write(&written, value);
    return json_text(written.data);
}

json_t *convert_env(const json_t *value, struct error *error)
{
    if (!json_is_object(value))
        return convert_mismatch(error, "names with their values", value);
    json_auto_t *env = json_object();
    const char *name;
    json_t *member;
    json_object_foreach ((json_t *)value, name, member) {
        if (!*name || strchr(name, '=')) {
            fail(error, "\"%.80s\" cannot be a variable's name", name);
            return NULL;
        }
        json_put(env, name, variable_value(member));
    }
    return json_object_size(env) ? json_incref(env) : json_null();
}

static bool parse_limit(const char *text, int64_t *limit, struct error *error)
{
    *limit = -1;
    return strcasecmp(text, "unlimited") == 0 || strcasecmp(text, "infinity") == 0 ||
           strcmp(text, "-1") == 0 || parse_size(text, limit, error) ||
           fail(error, "expected a number, a size or unlimited, not \"%.80s\"", text);
}

/* One value for both limits, "SOFT:HARD", [SOFT, HARD] or {soft, hard}. */
static char *limit_pair_text(const json_t *value)
{
    if (json_array_size(value) != 2 && json_object_size(value) != 2)
        return convert_to_text(value);
    bool list = json_is_array(value);
    AUTO_FREE char *soft =
        convert_to_text(list ? json_array_get(value, 0) : json_object_get(value, "soft"));
    AUTO_FREE char *hard =
        convert_to_text(list ? json_array_get(value, 1) : json_object_get(value, "hard"));
    return soft && hard ? xasprintf("%s:%s", soft, hard) : NULL;
}

static bool add_limit(json_t *limits, const char *written_name, const json_t *value,
                      struct error *error)
{
    AUTO_FREE char *name = xstrdup(written_name);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (rlimit_resource(name) < 0)
        return fail(error, "\"%.80s\" is not a resource, such as nofile, nproc or core", name);
    AUTO_FREE char *text = limit_pair_text(value);
    if (!text)
        return fail(error, "%s: expected one limit, or a soft and a hard one", name);
    char *hard_text = text;
    const char *soft_text = strsep(&hard_text, ":");
    int64_t soft, hard;
    if (!parse_limit(soft_text, &soft, error) ||
        !parse_limit(hard_text ? hard_text : soft_text, &hard, error))
        return fail(error, "%s: %s", name, error->text);
    if ((uint64_t)soft > (uint64_t)hard)
        return fail(error, "%s: the soft limit is above the hard one", name);
    json_put(limits, name, json_pack("[II]", (json_int_t)soft, (json_int_t)hard));
    return true;
}

/* "nofile=1024:4096,core=0" */
static json_t *limits_from_text(const char *text)
{
    json_t *written = json_object();
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    for (char *pair; (pair = strsep(&rest, ", "));) {
        const char *name = strsep(&pair, "=");
        if (*name)
            json_put(written, name, json_text(pair));
    }
    return written;
}

json_t *convert_rlimits(const json_t *value, struct error *error)
{
    json_auto_t *written = json_is_string(value) ? limits_from_text(json_string_value(value))
                                                 : json_incref((json_t *)value);
    if (!json_is_object(written))
        return convert_mismatch(error, "limits such as nofile=65536", value);
    json_auto_t *limits = json_object();
    const char *name;
    json_t *member;
    json_object_foreach (written, name, member)
        if (!add_limit(limits, name, member, error))
            return NULL;
    return json_object_size(limits) ? json_incref(limits) : json_null();
}

static const struct app_option health_members[] = {
    {.key = "url", .type = OPTION_TEXT},
    {.key = "tcp", .type = OPTION_TEXT},
    {.key = "command", .type = OPTION_TEXT},
    {.key = "interval", .type = OPTION_DURATION},
    {.key = "timeout", .type = OPTION_DURATION},
    {.key = "retries", .type = OPTION_INTEGER, .least = 1, .most = 1000},
    {.key = "enabled", .type = OPTION_BOOL},
};

static bool add_health_member(json_t *check, const char *key, const json_t *value,
                              struct strlist *warnings, struct error *error)
{
    struct nearest search = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(health_members); i++) {
        const struct app_option *member = &health_members[i];
        nearest_offer(&search, member->key);
        if (strcasecmp(member->key, key) != 0)
            continue;
        json_t *converted = option_convert(member, value, warnings, error);
        if (!converted)
            return fail(error, "%s: %s", member->key, error->text);
        if (!json_is_null(converted))
            json_put(check, member->key, converted);
        return true;
    }
    if (warnings->count < WARNINGS_MAX)
        strlist_add_owned(warnings, describe_unknown_key(key, search.best));
    return true;
}

static bool is_tcp_address(const char *text)
{
    struct endpoint endpoint;
    struct error ignored;
    return endpoint_parse(text, &endpoint, &ignored);
}

static json_t *health_from_text(const char *text)
{
    json_t *check = json_object();
    if (strncasecmp(text, "tcp:", 4) == 0)
        json_put_str(check, "tcp", text + 4 + strspn(text + 4, "/"));
    else if (!strchr(text, ' ') && (*text == '/' || strstr(text, "://")))
        json_put_str(check, "url", text);
    else
        json_put_str(check, is_tcp_address(text) ? "tcp" : "command", text);
    return check;
}

static bool check_url(const char *url, struct error *error)
{
    for (const char *at = url; *at; at++)
        if (*at == ' ' || iscntrl((unsigned char)*at))
            return fail(error, "a URL cannot hold spaces or control characters");
    struct endpoint endpoint;
    const char *path;
    return endpoint_parse_url(url, &endpoint, &path, error);
}

static bool check_health(const json_t *check, struct error *error)
{
    const char *url = json_get_str(check, "url"), *tcp = json_get_str(check, "tcp");
    if ((url != NULL) + (tcp != NULL) + (json_get_str(check, "command") != NULL) != 1)
        return fail(error, "give exactly one of url, tcp and command");
    if (url && !check_url(url, error))
        return false;
    if (tcp && !is_tcp_address(tcp))
        return fail(error, "expected PORT or HOST:PORT, not \"%.200s\"", tcp);
    if (json_get_int(check, "interval", 1) == 0 || json_get_int(check, "timeout", 1) == 0)
        return fail(error, "interval and timeout must be above 0");
    return true;
}

json_t *convert_health(const json_t *value, struct strlist *warnings, struct error *error)
{
    AUTO_FREE char *text = convert_to_text(value);
    bool truth = false;
    if (json_is_array(value) || (text && parse_bool(text, &truth)))
        return text && !truth ? json_null()
                              : convert_mismatch(error, "a URL, tcp:PORT or a command", value);
    json_auto_t *written = text ? health_from_text(text) : json_incref((json_t *)value);
    json_auto_t *check = json_object();
    const char *key;
    json_t *member;
    json_object_foreach (written, key, member)
        if (!add_health_member(check, key, member, warnings, error))
            return NULL;
    if (!json_get_bool(check, "enabled", true))
        return json_null();
    json_object_del(check, "enabled");
    return check_health(check, error) ? json_incref(check) : NULL;
}
