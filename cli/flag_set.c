#include "cli/flag_set.h"

#include <stdlib.h>
#include <string.h>

static const struct flag common_flags[] = {
    {"json", 0, NULL, "Print JSON"},
    {"silent", 's', NULL, "Print only errors, and data that was asked for"},
    {"no-color", 0, NULL, "Use no colour"},
    {"help", 'h', NULL, "Show this help"},
    {"version", 'v', NULL, NULL},
    {0},
};

static const struct flag remote_flags[] = {
    {"host", 0, "[USER@]HOST", "Use the daemon on that machine, through ssh"},
    {0},
};

static size_t count_flags(const struct flag *flags)
{
    size_t count = 0;
    while (flags && flags[count].name)
        count++;
    return count;
}

static enum flag_value value_kind(const char *value)
{
    if (!value)
        return FLAG_VALUE_NONE;
    bool bracketed = value[0] == '[' && value[strlen(value) - 1] == ']';
    return bracketed ? FLAG_VALUE_OPTIONAL : FLAG_VALUE_REQUIRED;
}

static void add_flags(struct flag_set *set, const struct flag *flags, enum flag_origin origin)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++)
        set->items[set->count++] =
            (struct known_flag){*flag, value_kind(flag->value), origin, NULL};
}

static void add_app_flag(struct flag_set *set, const struct app_flag *app)
{
    struct flag flag = {
        .name = app->name,
        .letter = app->letter,
        .value = app->value == FLAG_VALUE_NONE ? NULL : app->option->argument,
        .help = app->hidden ? NULL : app->option->help,
    };
    set->items[set->count++] = (struct known_flag){flag, app->value, FLAG_OF_APP, app};
}

struct flag_set flag_set_of(const struct command *command)
{
    size_t app_count = 0;
    const struct app_flag *apps = command->app_flags ? app_flags(&app_count) : NULL;
    size_t most =
        count_flags(command->flags) + app_count + COUNT_OF(remote_flags) + COUNT_OF(common_flags);
    struct flag_set set = {.items = xcalloc(most, sizeof *set.items)};
    add_flags(&set, command->flags, FLAG_OF_COMMAND);
    for (size_t i = 0; i < app_count; i++)
        add_app_flag(&set, &apps[i]);
    if (!command->local_only)
        add_flags(&set, remote_flags, FLAG_COMMON);
    add_flags(&set, common_flags, FLAG_COMMON);
    return set;
}

void flag_set_free(struct flag_set *set)
{
    free(set->items);
}

const struct known_flag *flag_set_find(const struct flag_set *set, const char *name, size_t length)
{
    for (size_t i = 0; i < set->count; i++) {
        const char *candidate = set->items[i].flag.name;
        if (strncmp(candidate, name, length) == 0 && !candidate[length])
            return &set->items[i];
    }
    return NULL;
}

const struct known_flag *flag_set_find_letter(const struct flag_set *set, int letter)
{
    for (size_t i = 0; letter && i < set->count; i++)
        if (set->items[i].flag.letter == letter)
            return &set->items[i];
    return NULL;
}

const struct known_flag *flag_set_find_word(const struct flag_set *set, const char *word)
{
    if (word[0] != '-' || !word[1])
        return NULL;
    if (word[1] == '-')
        return flag_set_find(set, word + 2, strlen(word + 2));
    return word[2] ? NULL : flag_set_find_letter(set, word[1]);
}
