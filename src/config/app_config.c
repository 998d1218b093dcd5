/* From a spec to struct app_config, and comparing two. */
#include "src/config/app_config.h"

#include "src/base/text.h"
#include "src/config/convert.h"
#include "src/config/values.h"
#include "src/os/cpus.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(type, config, option) (*(type *)((char *)(config) + (option)->offset))

static void load_health(struct health_config *health, const json_t *check)
{
    *health = (struct health_config){
        .url = json_get_str(check, "url"),
        .tcp = json_get_str(check, "tcp"),
        .command = json_get_str(check, "command"),
        .interval = json_get_int(check, "interval", 5000),
        .timeout = json_get_int(check, "timeout", 3000),
        .retries = json_get_int(check, "retries", 3),
    };
}

static int64_t load_number(const struct app_option *option, const json_t *value)
{
    const char *text = json_string_value(value);
    struct error ignored;
    int signal_number;
    if (!text)
        return json_is_integer(value) ? json_integer_value(value) : option->unset;
    if (option->type == OPTION_UMASK)
        return strtol(text, NULL, 8);
    return parse_signal(text, &signal_number, &ignored) ? signal_number : SIGINT;
}

/* An enum lists its choices in order, after "unset" if it has no default. */
static int load_choice(const struct app_option *option, const char *word)
{
    int index = word ? choice_index(option->argument, word) : -1;
    return index < 0 ? 0 : index + (option->fallback == NULL);
}

static void load_field(struct app_config *config, const struct app_option *option,
                       const json_t *value)
{
    if (option->type == OPTION_BOOL)
        FIELD(bool, config, option) = json_is_true(value);
    else if (option->type == OPTION_TRISTATE)
        FIELD(enum tristate, config, option) =
            !value ? TRISTATE_UNSET : (json_is_true(value) ? TRISTATE_YES : TRISTATE_NO);
    else if (option->type == OPTION_CHOICE)
        FIELD(int, config, option) = load_choice(option, json_string_value(value));
    else if (option->type < OPTION_TEXT)
        FIELD(int64_t, config, option) = load_number(option, value);
    else if (option->type < OPTION_WORDS)
        FIELD(const char *, config, option) = json_is_true(value) ? "" : json_string_value(value);
    else if (option->type == OPTION_HEALTH)
        load_health(&config->health_check, value);
    else
        FIELD(const json_t *, config, option) = value;
}

static const struct app_config *defaults(void)
{
    static struct app_config config;
    static json_t *values; /* `config` borrows from them */
    if (values)
        return &config;
    values = json_array();
    for (size_t i = 0; i < app_option_count; i++) {
        const struct app_option *option = &app_options[i];
        json_t *value = NULL;
        if (option->fallback) {
            struct error ignored;
            json_auto_t *written = json_text(option->fallback);
            value = option_convert(option, written, NULL, &ignored);
            json_array_append_new(values, value);
        }
        if (option->in_config)
            load_field(&config, option, value);
    }
    return &config;
}

void app_config_load(struct app_config *config, const json_t *spec)
{
    *config = *defaults();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)spec, key, value) {
        const struct app_option *option = option_find(key);
        if (option && option->in_config)
            load_field(config, option, value);
    }
    config->instances_given = json_object_get(spec, "instances") != NULL;
    if (config->socket_activation && !json_object_get(spec, "kill_signal"))
        config->kill_signal = SIGTERM;
}

int app_config_instance_count(const struct app_config *config)
{
    int64_t count = config->instances > 0 ? config->instances : cpus_usable() + config->instances;
    return count < 1 ? 1 : (int)count;
}

static bool same_health(const struct health_config *a, const struct health_config *b)
{
    return text_equal(a->url, b->url) && text_equal(a->tcp, b->tcp) &&
           text_equal(a->command, b->command) && a->interval == b->interval &&
           a->timeout == b->timeout && a->retries == b->retries;
}

static bool same_field(const struct app_option *option, const struct app_config *a,
                       const struct app_config *b)
{
    /* Unless it is written, the mode follows from whether `instances` is. */
    if (option->offset == offsetof(struct app_config, exec_mode) && !a->exec_mode && !b->exec_mode)
        return a->instances_given == b->instances_given;
    if (option->type == OPTION_BOOL)
        return FIELD(bool, a, option) == FIELD(bool, b, option);
    if (option->type <= OPTION_CHOICE)
        return FIELD(int, a, option) == FIELD(int, b, option);
    if (option->type < OPTION_TEXT)
        return FIELD(int64_t, a, option) == FIELD(int64_t, b, option);
    if (option->type < OPTION_WORDS)
        return text_equal(FIELD(const char *, a, option), FIELD(const char *, b, option));
    if (option->type == OPTION_HEALTH)
        return same_health(&a->health_check, &b->health_check);
    const json_t *first = FIELD(const json_t *, a, option);
    const json_t *second = FIELD(const json_t *, b, option);
    return first == second || json_equal(first, second);
}

void spec_changed_keys(const json_t *before, const json_t *after, struct strlist *keys)
{
    struct app_config old, new;
    app_config_load(&old, before);
    app_config_load(&new, after);
    new.config_file = old.config_file;
    for (size_t i = 0; i < app_option_count; i++)
        if (app_options[i].in_config && !same_field(&app_options[i], &old, &new))
            strlist_add(keys, app_options[i].key);
}
