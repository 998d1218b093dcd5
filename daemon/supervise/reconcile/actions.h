#pragma once

#include "daemon/supervise/model/model.h"

/* Does what the instance's state owes. The instance may be gone afterwards. */
void actions_perform(struct instance *instance);
