/* Telling the user what a change came to. */
#pragma once

#include "src/base/json.h"

/* As notices, one an action: "started web, api". */
void outcome_print_summary(const json_t *outcome);
/* As data, one line an app: "reloaded web (env, script)". */
void outcome_print_changes(const json_t *outcome);
/* The daemon's notices, then each failure with the app's last error lines. */
void outcome_print_troubles(const json_t *outcome);
