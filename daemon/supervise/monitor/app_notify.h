/* Apps with wait_ready may also report with sd_notify(3). */
#pragma once

/* Carries on with the last daemon's socket, if it had one. */
void app_notify_resume(void);
/* For NOTIFY_SOCKET. The socket is made when it is first needed; NULL if it cannot be. */
const char *app_notify_address(void);
