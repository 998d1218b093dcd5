/* Each format's way from text to a JSON document. Errors start with "LABEL:LINE: ". */
#pragma once

#include "src/base/json.h"

#define CONFIG_DEPTH_MAX 64
/* Of lists and objects: an empty one takes 200 bytes of memory. */
#define CONFIG_CONTAINERS_MAX 100000
/* Roughly the bytes that a config takes with all that is shared written out. */
#define CONFIG_EXPANDED_MAX ((size_t)8 * 1024 * 1024)

/*
 * JSON, with what JSON5 adds. If the text holds an expression, which only JavaScript can work
 * out, that is an error too, and `needs_node` is set.
 */
json_t *json5_read(const char *label, const char *text, bool *needs_node, struct error *error);
json_t *yaml_read(const char *label, const char *text, struct error *error);

struct javascript {
    const char *label;
    const char *path;       /* absolute */
    const char *expression; /* to evaluate in place of loading the file; or NULL */
    bool empty_environment;
};

/* Runs the user's Node. Gives {config, variables}, the latter being what it put in process.env. */
json_t *javascript_read(const struct javascript *source, struct error *error);
