#include "daemon/supervise/leftover.h"

#include "daemon/io/log/log.h"
#include "daemon/keeper/descriptors.h"

#include <stdlib.h>
#include <utlist.h>

static struct leftover *all;

struct leftover *leftovers(void)
{
    return all;
}

static void forget(void *data)
{
    struct leftover *leftover = data;
    DL_DELETE(all, leftover);
    release_drop(leftover->release);
    free(leftover);
}

void leftover_keep(struct log_capture *capture, const struct leftover *source)
{
    struct leftover *leftover = xmalloc(sizeof *leftover);
    *leftover = *source;
    release_hold(leftover->release);
    DL_PREPEND(all, leftover);
    log_capture_release(capture, forget, leftover);
}

void leftover_resume(const struct leftover *source)
{
    /* They are closed in this order too, so the second is open if the first is. */
    for (int i = 0; i < 2; i++)
        if (descriptors_claim(source->pipes[i], source->identities[i]) < 0)
            return;
    struct error ignored;
    leftover_keep(log_capture_begin(&source->release->config, source->id, source->pipes, false,
                                    NULL, &ignored),
                  source);
}
