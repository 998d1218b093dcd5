/* The parts of option_convert(). Each returns what it does: a value, null for unset, or NULL. */
#pragma once

#include "src/config/options.h"

/* Past this many, a file or request gets no more warnings of unknown keys: nobody reads them, and
 * they cost. */
#define WARNINGS_MAX 200

/* A string, number or truth value as JavaScript would print it. Allocated; NULL for the rest. */
char *convert_to_text(const json_t *value);
/* Whether the value is a truth value, or a word for one. */
bool convert_to_bool(const json_t *value, bool *truth);
/* Sets the error to "expected WHAT, not VALUE" and returns NULL. */
json_t *convert_mismatch(struct error *error, const char *what, const json_t *value);
/* A string with a leading ~ expanded. */
json_t *convert_path(const char *path);
/* What ~ stands for from now on, in place of this user's home. `folder` must last. */
void convert_set_home(const char *folder);

json_t *convert_list(const struct app_option *option, const json_t *value, struct error *error);
json_t *convert_env(const json_t *value, struct error *error);
json_t *convert_rlimits(const json_t *value, struct error *error);
json_t *convert_health(const json_t *value, struct strlist *warnings, struct error *error);

/* Where `word` stands among the "a|b|c" of `choices`, from 0, or -1. */
int choice_index(const char *choices, const char *word);
/* A sentence that suggests `nearest`, unless that is NULL. Allocated. */
char *describe_unknown_key(const char *key, const char *nearest);
