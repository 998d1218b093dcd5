/* Runs an instance's health_check: to learn when it is ready, and then whether it stays well. */
#pragma once

#include "daemon/supervise/model/model.h"

bool health_is_configured(const struct app_config *config);
void health_begin(struct instance *instance);
void health_end(struct instance *instance);
/* What was wrong at the last check, or NULL. */
const char *health_problem(const struct instance *instance);
