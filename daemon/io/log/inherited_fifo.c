/* A log that is a FIFO must stay open from one daemon to the next, or its reader would see an end.
 */
#include "daemon/io/log/log.h"
#include "daemon/loop/background.h"
#include "src/base/intlist.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static struct intlist fifos;

bool log_adopt_fifo(int fd)
{
    char link[32], first = 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    /* One with no name reads "pipe:[5]". */
    bool is_named = fcntl(fd, F_GETPIPE_SZ) >= 0 && readlink(link, &first, 1) == 1 && first == '/';
    if (is_named)
        intlist_add(&fifos, fd);
    return is_named;
}

static void close_all(UNUSED void *data)
{
    for (size_t i = 0; i < fifos.count; i++)
        close(fifos.items[i]);
}

static void forget_all(UNUSED void *data)
{
    intlist_free(&fifos);
}

static void on_reopened(UNUSED void *data, UNUSED const char *problem)
{
    background_run(NULL, close_all, forget_all, NULL);
}

void log_replace_adopted_fifos(void)
{
    if (fifos.count > 0)
        log_reopen_all_then(on_reopened, NULL);
}
