#include "src/config/flags.h"

#include "src/base/text.h"
#include "src/config/values.h"

#include <string.h>

static struct app_flag *flags;
static size_t flag_count;

static void add_flag(struct app_flag flag)
{
    flags = xreallocarray(flags, flag_count + 1, sizeof *flags);
    flags[flag_count++] = flag;
}

static enum flag_value value_taken(const struct app_option *option)
{
    if (option->type == OPTION_WATCH || option->type == OPTION_LOG_PATH_OR_BOOL)
        return FLAG_VALUE_OPTIONAL;
    return option->argument ? FLAG_VALUE_REQUIRED : FLAG_VALUE_NONE;
}

static void add_flags_of(const struct app_option *option)
{
    enum flag_value value = value_taken(option);
    bool on_by_default = text_equal(option->fallback, "true");
    for (const char *at = option->flags; at && *at; at += *at == ' ') {
        int length = (int)strcspn(at, " ");
        bool shown = at == option->flags && option->type != OPTION_IGNORED;
        char *negation = xasprintf("no-%.*s", length, at);
        add_flag((struct app_flag){.name = negation + strlen("no-"),
                                   .letter = (char)(shown ? option->letter : 0),
                                   .value = value,
                                   .hidden = !shown || on_by_default,
                                   .option = option});
        if (value != FLAG_VALUE_REQUIRED)
            add_flag((struct app_flag){.name = negation,
                                       .negated = true,
                                       .hidden = !shown || !on_by_default,
                                       .option = option});
        at += length;
    }
}

const struct app_flag *app_flags(size_t *count)
{
    if (!flags)
        for (size_t i = 0; i < app_option_count; i++)
            add_flags_of(&app_options[i]);
    *count = flag_count;
    return flags;
}

static json_t *written_value(const struct app_flag *flag, const char *text, struct error *error)
{
    const struct app_option *option = flag->option;
    int64_t ms;
    if (!text)
        return json_boolean(!flag->negated);
    if (text_equal(option->argument, "SECONDS"))
        return parse_duration(text, 1000, &ms, error) ? json_integer(ms) : NULL;
    if (option->type == OPTION_FILTER)
        return json_pack("[o]", json_text(text));
    return json_text(text);
}

bool app_flag_apply(const struct app_flag *flag, const char *text, json_t *settings,
                    struct error *error)
{
    const struct app_option *option = flag->option;
    AUTO_STRLIST struct strlist warnings = {0};
    json_auto_t *written = written_value(flag, text, error);
    json_auto_t *value = written ? option_convert(option, written, &warnings, error) : NULL;
    /* What a file is forgiven is a mistake when typed. */
    if (!value || warnings.count > 0)
        return fail(error, "--%s: %s", flag->name, value ? warnings.items[0] : error->text);

    json_t *earlier = json_object_get(settings, option->key);
    if (json_is_array(earlier) && json_is_array(value))
        json_array_extend(earlier, value);
    else if (json_is_object(earlier) && json_is_object(value) && option->type == OPTION_RLIMITS)
        json_object_update(earlier, value);
    else if (option->type != OPTION_IGNORED)
        json_put(settings, option->key, json_incref(value));
    return true;
}
