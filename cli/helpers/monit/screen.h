/* Draws the dashboard with ncurses. */
#pragma once

#include "cli/helpers/monit/dashboard.h"

bool screen_open(bool coloured, struct error *error);
void screen_close(void);
void screen_draw(const struct dashboard *dashboard);
/* How many instances the table has room for. */
long screen_page_size(const struct dashboard *dashboard);
