/* Brings the records of an earlier version's journal up to date, as they are read. */
#pragma once

#include "src/base/json.h"

void migrate_instance_record(json_t *record, int version);
