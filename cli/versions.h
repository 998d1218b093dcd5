#pragma once

#include "src/base/json.h"

/*
 * Gives each of this machine's instances, listed with `detail`, the `version` of its nearest
 * package.json and its `node_version`, where they can be had.
 */
void versions_add(json_t *instances);
