#include "daemon/keeper/service_manager.h"

#include "daemon/keeper/descriptors.h"
#include "src/base/text.h"
#include "src/os/unix_socket.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const char *address;
static int64_t watchdog_us;

void service_manager_connect(void)
{
    address = getenv("NOTIFY_SOCKET");
    const char *watchdog = getenv("WATCHDOG_USEC");
    if (address && watchdog)
        text_to_int(watchdog, &watchdog_us);
    descriptors_install(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), FD_SERVICE_MANAGER);
}

void service_manager_send(const char *assignments)
{
    /* Connecting each time outlasts a manager that has re-executed. */
    if (address && unix_socket_connect(FD_SERVICE_MANAGER, address))
        send(FD_SERVICE_MANAGER, assignments, strlen(assignments), MSG_NOSIGNAL);
}

int64_t service_manager_watchdog_ms(void)
{
    return watchdog_us / 1000;
}
