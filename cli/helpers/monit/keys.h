/* What the keys do. */
#pragma once

#include "cli/helpers/monit/dashboard.h"

/* `key` is from getch(). */
void keys_press(struct dashboard *dashboard, int key);
