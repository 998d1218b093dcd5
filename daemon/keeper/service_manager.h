/* sd_notify(3), towards the service manager. Only the keeper, its main process, may speak. */
#pragma once

#include <stdint.h>

/* Takes the manager's settings from the environment. */
void service_manager_connect(void);
void service_manager_send(const char *assignments);
/* 0 when there is no watchdog. */
int64_t service_manager_watchdog_ms(void);
