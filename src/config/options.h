/* The one table of an app's settings. Files, flags, help and change detection all read it. */
#pragma once

#include "src/base/json.h"

/* In runs, by how struct app_config holds them: truth values, numbers, strings, lists, objects. */
enum option_type {
    OPTION_BOOL,
    OPTION_TRISTATE,
    OPTION_CHOICE,  /* one of the words of `argument`; held as an enum */
    OPTION_INTEGER, /* from `least` to `most` */
    OPTION_DURATION,
    OPTION_SIZE,
    OPTION_SIGNAL,
    OPTION_UMASK,
    OPTION_INSTANCES,
    OPTION_TEXT,
    OPTION_NAME,
    OPTION_VARIABLE, /* the name of one */
    OPTION_PATH,
    OPTION_LOG_PATH,
    OPTION_LOG_PATH_OR_BOOL,
    OPTION_DATE_FORMAT,
    OPTION_CRON,
    OPTION_LISTEN,
    OPTION_WORDS, /* a list; one string is split into words, minding quotes */
    OPTION_NAMES, /* a list; one string is split at commas */
    OPTION_PATHS, /* a list; one string is one path */
    OPTION_WATCH,
    OPTION_FILTER,
    OPTION_EXIT_CODES,
    OPTION_ENV,
    OPTION_RLIMITS,
    OPTION_HEALTH,
    OPTION_IGNORED, /* PM2's, with no meaning here */
};

struct app_option {
    const char *key;
    enum option_type type;
    bool in_config;       /* false for a key that only sets others */
    size_t offset;        /* in struct app_config */
    const char *aliases;  /* separated by spaces, like `flags` */
    const char *flags;    /* long flags, the usual one first; NULL for none */
    char letter;          /* the short flag, or 0 */
    const char *argument; /* what the value is called in help */
    const char *fallback; /* the default, as a user would write it */
    int64_t unset;        /* a number's value when there is no default */
    int64_t least, most;
    const char *help; /* of the --no- flag, if the default is true */
};

extern const struct app_option app_options[];
extern const size_t app_option_count;

/* By key or alias, whatever the letter case, underscores and hyphens. */
const struct app_option *option_find(const char *key);
/* The known key that `key` is likely a slip for, or NULL. */
const char *option_nearest(const char *key);
/* Whether the value is a list, so that giving it again adds to it. */
bool option_is_list(const struct app_option *option);

/*
 * The value as a spec holds it: JSON null if it means "not set", NULL if it is wrong. Every type
 * can also be written as a string. Neither the error nor the warnings name the key.
 */
json_t *option_convert(const struct app_option *option, const json_t *value,
                       struct strlist *warnings, struct error *error);
