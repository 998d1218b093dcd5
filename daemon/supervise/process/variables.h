/* What pm tells each instance about itself, in its environment. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Lays those variables, and the launch's own, over the app's. */
void variables_add(json_t *environment, const struct instance *instance);
/* The environment that its process was given or, with none, that it would get now. */
json_t *variables_of(const struct instance *instance);
/* As NAME=value. */
void variables_to_list(json_t *environment, struct strlist *list);
/* Tells one environment from another. */
int64_t variables_hash(const json_t *environment);
