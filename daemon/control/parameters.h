/* How a method declares its parameters, and the check of a call against that. */
#pragma once

#include "src/base/json.h"

enum parameter_type {
    TYPE_FLAG,
    TYPE_TEXT,
    TYPE_WORD, /* one of the parameter's `words` */
    TYPE_PATH,
    TYPE_COUNT,
    TYPE_DELTA,
    TYPE_DURATION,
    TYPE_POSITION,
    TYPE_SIGNAL,
    TYPE_TARGET,
    TYPE_TARGETS,
    TYPE_NAMES,
    TYPE_APPS,
    TYPE_SETTINGS,
    TYPE_ENVIRONMENT,
};

enum presence {
    PARAMETER_OPTIONAL,
    PARAMETER_REQUIRED,
    PARAMETER_LEGACY, /* it has no effect, but released clients send it */
};

/* A list of them ends with one that has no name. */
struct parameter {
    const char *name;
    enum parameter_type type;
    enum presence presence;
    const char *alternative;  /* another that may stand in its place, but not beside it */
    const char *const *words; /* ends in NULL */
};

/* `params` may be NULL. `subject` is what to call the method in `error`. */
bool parameters_check(const struct parameter *declared, json_t *params, const char *subject,
                      struct error *error);
