/* What the rest of this folder needs to know about an app's variables. */
#pragma once

#include "src/config/app_config.h"

#define DEFAULT_SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Whether the daemon sets this variable for each instance, after launch_environment(). */
bool environment_is_per_instance(const struct app_config *config, const char *name);
