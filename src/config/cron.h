/* Cron expressions of five fields, or six with seconds first, in local time. */
#pragma once

#include "src/base/error.h"

#include <time.h>

bool cron_check(const char *expression, struct error *error);
/* The first time later than `after` that matches, or -1 if there is none. */
time_t cron_next(const char *expression, time_t after);
/* The same times in the five fields that every cron knows. Allocated; NULL if they cannot be. */
char *cron_classic(const char *expression);
