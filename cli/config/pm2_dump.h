/* PM2's dump.pm2, which holds an entry for each instance. */
#pragma once

#include "src/base/json.h"

/* The apps, as a config file would give them. `pm2_home` is the folder that the dump is in. */
json_t *pm2_dump_apps(const json_t *dump, const char *pm2_home);
