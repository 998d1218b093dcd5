/* Reads a config file of any format into specs. */
#pragma once

#include "src/base/json.h"

/* What ~ becomes under `without_environment`. */
#define CONFIG_NO_HOME "/~"

struct config_request {
    const char *path;         /* as typed; "-" is standard input */
    const char *env_name;     /* --env, or NULL */
    const char *only;         /* --only: names separated by commas or spaces, or NULL */
    const json_t *overrides;  /* from app_flag_apply(), laid over every app; or NULL */
    const char *folder;       /* for another machine: where relative paths and ~ start. Else NULL */
    bool without_environment; /* JavaScript finds process.env empty, and cannot add to it */
};

/* Whether this argument is "-" or is named like a config file. It need not exist. */
bool config_file_recognize(const char *argument);
/* The config file of the working folder, for a command given none. NULL if there is none. */
const char *config_file_default(void);

/*
 * An array of specs, or NULL if any sentence was added to `errors`. Sentences name the file. Each
 * spec has `config_file`, unless it came from standard input.
 */
json_t *config_file_load(const struct config_request *request, struct strlist *errors,
                         struct strlist *warnings);
/* The `config_file` of the apps in the file `path`. Allocated. */
char *config_file_identity(const char *path);
