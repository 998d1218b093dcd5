/* Counts, for log_sync(), the work that is under way for each app. */
#pragma once

struct log_sync_hold;

struct log_sync_hold *log_sync_hold(const char *app_name);
/* Takes NULL too. */
void log_sync_release(struct log_sync_hold *hold);
