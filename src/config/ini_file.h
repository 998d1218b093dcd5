/* INI files with an [app:NAME] section for each app. */
#pragma once

#include "src/base/json.h"

/* The apps as written, for spec_normalize(); NULL after errors. `label` names the file in them. */
json_t *ini_file_parse_apps(const char *label, const char *text, struct strlist *errors,
                            struct strlist *warnings);

/*
 * An array of specs, or NULL if any sentence was added to `errors`. Relative paths start from the
 * folder of `path`, which is absolute.
 */
json_t *ini_file_load_apps(const char *path, struct strlist *errors, struct strlist *warnings);
