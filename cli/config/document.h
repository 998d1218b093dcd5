/* From a config file's document, whatever its format was, to apps for spec_normalize(). */
#pragma once

#include "src/base/json.h"

struct document {
    const char *label;
    const json_t *content;
    const json_t *variables; /* to lie under every app's env; or NULL */
    const char *env_name;    /* or NULL */
};

/* An array of apps that the caller may change, or NULL. */
json_t *document_apps(const struct document *document, struct strlist *errors,
                      struct strlist *warnings);
