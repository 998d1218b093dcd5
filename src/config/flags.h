/* The option table as command-line flags. */
#pragma once

#include "src/config/options.h"

/* Numbered like getopt's no_argument, required_argument and optional_argument. */
enum flag_value {
    FLAG_VALUE_NONE,
    FLAG_VALUE_REQUIRED,
    FLAG_VALUE_OPTIONAL, /* --watch [PATH], --log [PATH] */
};

struct app_flag {
    const char *name; /* without the dashes: "kill-timeout", "no-autorestart" */
    char letter;      /* or 0 */
    enum flag_value value;
    bool negated;
    bool hidden; /* an alias, a no-op or the default: leave it out of help */
    /* For help: `argument` ("fork|cluster" for a choice), `help` and `fallback`. */
    const struct app_option *option;
};

/* Every flag, in the order of the table. */
const struct app_flag *app_flags(size_t *count);

/*
 * Records one use of a flag in the object `settings`; `text` is NULL if it came with no value.
 * `settings` suits spec_normalize() once it has a `script`, spec_overlay(), and the `settings` of
 * the protocol. The error names the flag.
 */
bool app_flag_apply(const struct app_flag *flag, const char *text, json_t *settings,
                    struct error *error);
