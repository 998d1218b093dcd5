#pragma once

#include "src/base/json.h"

/* Whether a request that may or may not have been carried out can be sent again. May adapt it. */
bool retry_prepare(const char *method, json_t *params);
