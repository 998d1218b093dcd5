/* Asking systemd, through its own commands. */
#pragma once

#include "src/base/error.h"

bool systemd_is_running(void);
/* Runs `systemctl [--user] --quiet VERB [UNIT]`, which prints its own errors. */
bool systemctl(bool user_manager, const char *verb, const char *unit, struct error *error);
bool systemd_is_enabled(bool user_manager, const char *unit);

/* Whether the user's own manager starts at boot, and outlasts a logout. */
bool systemd_lingers(const char *user);
bool systemd_enable_linger(struct error *error);
