/* What must hold among the apps of one file or request. */
#pragma once

#include "src/base/json.h"

/* Refuses a name that is used twice, and a cycle of depends_on, which the error spells out. */
bool spec_list_check(const json_t *specs, struct strlist *errors);
/* The `name` of each object in the array, as the keys of a new object. */
json_t *spec_list_names(const json_t *specs);
/* The specs for the `apps` of a file, checked; or NULL. Each sentence starts with `label`. */
json_t *spec_list_normalize(const char *label, const json_t *apps, const char *folder,
                            struct strlist *errors, struct strlist *warnings);
