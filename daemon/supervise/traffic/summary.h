/* An app's instances, as the decisions about its traffic see them. */
#pragma once

#include "daemon/decisions/traffic.h"
#include "daemon/supervise/model/model.h"

struct traffic_instance traffic_of_instance(const struct instance *instance);
struct traffic traffic_of_app(const struct app *app);
