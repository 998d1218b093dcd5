#pragma once

#include "src/base/json.h"

/* This process's environment, as an object of strings. */
json_t *environ_to_json(void);
