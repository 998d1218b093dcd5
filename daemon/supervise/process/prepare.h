/* What must be done in the background before an instance's process can be started. */
#pragma once

#include "daemon/supervise/model/model.h"

/*
 * Both return true when there is nothing to wait for. Otherwise the instance is later reconciled
 * again, or its start fails.
 */
bool prepare_plan(struct instance *instance);
bool prepare_logs(struct instance *instance);
/* For an app that was read from a file: resolves it now, so that `list` can show how it runs. */
void prepare_description(struct release *release);
