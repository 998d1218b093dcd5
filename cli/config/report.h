/* Loading a config file for a command, with its problems printed. */
#pragma once

#include "cli/config/config_file.h"

void config_report(const struct strlist *errors, const struct strlist *warnings);
json_t *config_load_and_report(const struct config_request *request);
