/* Notices when a starting instance begins to listen. Cluster workers say so themselves. */
#pragma once

#include "daemon/supervise/model/model.h"

void readiness_watch(const struct instance *instance);
