/* The folder that holds a daemon's socket, state and logs. */
#pragma once

/* $PM_HOME made absolute, or ~/.pm. Fixed at the first call. */
const char *home_folder(void);
/* An allocated path inside it. */
char *home_path(const char *name);
