/* option_convert(), and the types that are a single value. */
#include "src/config/convert.h"

#include "src/base/text.h"
#include "src/config/app_config.h"
#include "src/config/cron.h"
#include "src/config/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *chosen_home;

char *convert_to_text(const json_t *value)
{
    if (json_is_string(value))
        return xstrdup(json_string_value(value));
    if (!json_is_number(value) && !json_is_boolean(value))
        return NULL;
    struct buf text = {0};
    json_write(&text, value);
    /* The fewest digits that give the same number back. */
    for (int digits = 16; json_is_real(value) && digits <= 17; digits++) {
        if (strtod(text.data, NULL) == json_real_value(value))
            break;
        buf_clear(&text);
        buf_printf(&text, "%.*g", digits, json_real_value(value));
    }
    return buf_take(&text);
}

bool convert_to_bool(const json_t *value, bool *truth)
{
    *truth = json_is_true(value);
    if (json_is_boolean(value))
        return true;
    AUTO_FREE char *text = convert_to_text(value);
    return text && parse_bool(text, truth);
}

json_t *convert_mismatch(struct error *error, const char *what, const json_t *value)
{
    AUTO_BUF struct buf shown = {0};
    if (json_is_object(value) || json_is_array(value))
        buf_add_str(&shown, json_is_array(value) ? "a list" : "an object");
    else
        json_write(&shown, value);
    fail(error, "expected %s, not %.200s", what, buf_str(&shown));
    return NULL;
}

void convert_set_home(const char *folder)
{
    chosen_home = folder;
}

json_t *convert_path(const char *path)
{
    if (path[0] != '~' || (path[1] != '/' && path[1] != '\0'))
        return json_text(path);
    const char *home = chosen_home ? chosen_home : getenv("HOME");
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : "/";
    }
    AUTO_FREE char *expanded = xasprintf("%s%s", home, path + 1);
    return json_text(expanded);
}

int choice_index(const char *choices, const char *word)
{
    size_t length = strlen(word);
    for (int index = 0; *choices; index++) {
        size_t size = strcspn(choices, "|");
        if (size == length && strncmp(choices, word, size) == 0)
            return index;
        choices += size + (choices[size] == '|');
    }
    return -1;
}

char *describe_unknown_key(const char *key, const char *nearest)
{
    return nearest ? xasprintf("unknown key \"%.80s\"; did you mean %s?", key, nearest)
                   : xasprintf("unknown key \"%.80s\"", key);
}

static json_t *convert_choice(const struct app_option *option, const json_t *value, char *text,
                              struct error *error)
{
    for (char *at = text; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    if (text_ends_with(text, "_mode"))
        text[strlen(text) - strlen("_mode")] = '\0';
    if (choice_index(option->argument, text) >= 0)
        return json_text(text);
    AUTO_FREE char *what = xasprintf("one of %s", option->argument);
    return convert_mismatch(error, what, value);
}

static json_t *convert_integer(const struct app_option *option, const json_t *value,
                               const char *text, struct error *error)
{
    int64_t number;
    if (text_to_int(text, &number) && number >= option->least && number <= option->most)
        return json_integer(number);
    AUTO_FREE char *what =
        option->most == INT64_MAX
            ? xstrdup("a whole number")
            : xasprintf("a whole number from %" PRId64 " to %" PRId64, option->least, option->most);
    return convert_mismatch(error, what, value);
}

static json_t *convert_instances(const json_t *value, const char *text, struct error *error)
{
    int64_t count = 0;
    /* A fraction comes from sums such as cpus().length / 2, and PM2 rounds it down. */
    if (json_is_real(value) && json_real_value(value) > 0 &&
        json_real_value(value) <= APP_INSTANCES_MAX)
        return json_integer(json_real_value(value) < 1 ? 1 : (int64_t)json_real_value(value));
    if (strcasecmp(text, "max") != 0 && strcasecmp(text, "all") != 0 && !text_to_int(text, &count))
        return convert_mismatch(error, "a whole number or max", value);
    if (count >= -APP_INSTANCES_MAX && count <= APP_INSTANCES_MAX)
        return json_integer(count);
    fail(error, "%" PRId64 " is over the limit of %d", count, APP_INSTANCES_MAX);
    return NULL;
}

/* A number is the mask itself, as in 0o027. It is stored as text, where the base is plain. */
static json_t *convert_umask(const json_t *value, const char *text, struct error *error)
{
    const char *digits = text + (text_starts_with(text, "0o") ? 2 : 0);
    char *end, octal[8];
    long mask = strtol(digits, &end, json_is_string(value) ? 8 : 10);
    bool meant_as_octal = !json_is_string(value) && mask > 7 && (mask % 10 == 2 || mask % 10 == 7);
    if (*end || end == digits || mask < 0 || mask > 0777 || meant_as_octal)
        return convert_mismatch(error, "octal digits in quotes, such as \"027\"", value);
    snprintf(octal, sizeof octal, "%03lo", mask);
    return json_text(octal);
}

static json_t *convert_name(const json_t *value, const char *text, struct error *error)
{
    for (const char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at) || (at[0] == '\xC2' && (at[1] & 0xE0) == 0x80))
            return convert_mismatch(error, "a name without control characters", value);
    if (!*text)
        fail(error, "it cannot be empty");
    else if (strcmp(text, "all") == 0)
        fail(error, "\"all\" stands for every app; choose another");
    else if (strlen(text) > APP_NAME_MAX)
        fail(error, "it is over the limit of %d bytes", APP_NAME_MAX);
    else
        return json_text(text);
    return NULL;
}

static json_t *convert_log_path(const char *text)
{
    return convert_path(strcmp(text, "NULL") == 0 ? "/dev/null" : text);
}

static json_t *convert_listen(const char *text, struct error *error)
{
    struct listen_address address;
    return parse_listen(text, &address, error) ? convert_path(text) : NULL;
}

static json_t *convert_text(const struct app_option *option, const json_t *value, char *text,
                            struct error *error)
{
    int64_t number;
    int signal_number;
    bool truth;
    switch (option->type) {
    case OPTION_BOOL:
    case OPTION_TRISTATE:
        return parse_bool(text, &truth) ? json_boolean(truth)
                                        : convert_mismatch(error, "true or false", value);
    case OPTION_CHOICE:
        return convert_choice(option, value, text, error);
    case OPTION_INTEGER:
        return convert_integer(option, value, text, error);
    case OPTION_DURATION:
        return parse_duration(text, 1, &number, error) ? json_integer(number) : NULL;
    case OPTION_SIZE:
        return parse_size(text, &number, error) ? json_integer(number) : NULL;
    case OPTION_SIGNAL:
        return parse_signal(text, &signal_number, error) ? json_text(signal_name(signal_number))
                                                         : NULL;
    case OPTION_UMASK:
        return convert_umask(value, text, error);
    case OPTION_INSTANCES:
        return convert_instances(value, text, error);
    case OPTION_NAME:
        return convert_name(value, text, error);
    case OPTION_VARIABLE:
        return strchr(text, '=') ? convert_mismatch(error, "a variable's name", value)
                                 : json_text(text);
    case OPTION_PATH:
        return convert_path(text);
    case OPTION_LOG_PATH:
        return convert_log_path(text);
    case OPTION_LOG_PATH_OR_BOOL:
        if (parse_bool(text, &truth))
            return truth ? json_true() : json_null();
        return convert_log_path(text);
    case OPTION_DATE_FORMAT:
        return parse_bool(text, &truth) && !truth ? json_null() : json_text(text);
    case OPTION_CRON:
        if (parse_bool(text, &truth) && !truth)
            return json_null();
        return cron_check(text, error) ? json_text(text) : NULL;
    case OPTION_LISTEN:
        return convert_listen(text, error);
    default:
        return json_text(text);
    }
}

/* JavaScript configs switch a setting off with `condition && value`. */
static bool means_unset(const struct app_option *option, const json_t *value)
{
    if (json_is_false(value))
        return option->type > OPTION_TRISTATE;
    if (json_is_string(value))
        return json_string_length(value) == 0 && option->type != OPTION_NAME;
    return json_is_null(value);
}

json_t *option_convert(const struct app_option *option, const json_t *value,
                       struct strlist *warnings, struct error *error)
{
    if (option->type == OPTION_IGNORED || means_unset(option, value))
        return json_null();
    if (option_is_list(option))
        return convert_list(option, value, error);
    if (option->type == OPTION_ENV)
        return convert_env(value, error);
    if (option->type == OPTION_RLIMITS)
        return convert_rlimits(value, error);
    if (option->type == OPTION_HEALTH)
        return convert_health(value, warnings, error);

    AUTO_FREE char *text = convert_to_text(value);
    if (!text)
        return convert_mismatch(error, "a single value", value);
    if (json_is_true(value) && option->type >= OPTION_TEXT &&
        option->type != OPTION_LOG_PATH_OR_BOOL)
        return convert_mismatch(error, "text", value);
    return convert_text(option, value, text, error);
}
