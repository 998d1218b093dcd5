#include "daemon/supervise/process/orphan_log.h"

#include "daemon/io/log/log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/supervise/process/process.h"
#include "src/base/text.h"

#include <stdlib.h>
#include <utlist.h>

static struct orphan_log *all;

struct orphan_log *orphan_logs(void)
{
    return all;
}

static void forget(void *data)
{
    struct orphan_log *orphan_log = data;
    DL_DELETE(all, orphan_log);
    release_drop(orphan_log->release);
    free(orphan_log);
}

static void note_dropped(void *data, size_t size)
{
    const struct orphan_log *orphan_log = data;
    struct instance *instance = instance_by_id(orphan_log->id);
    if (instance && text_equal(instance->app->name, orphan_log->release->config.name))
        process_note_dropped_output(instance, size);
}

void orphan_log_keep(struct log_capture *capture, const struct orphan_log *source)
{
    struct orphan_log *orphan_log = xmalloc(sizeof *orphan_log);
    *orphan_log = *source;
    release_hold(orphan_log->release);
    DL_PREPEND(all, orphan_log);
    static const struct log_orphan_events orphan_events = {note_dropped, forget};
    log_capture_release(capture, &orphan_events, orphan_log);
}

void orphan_log_resume(const struct orphan_log *source)
{
    /* They are closed in this order too, so the second is open if the first is. */
    for (int i = 0; i < 2; i++)
        if (descriptors_claim(source->pipes[i], source->identities[i]) < 0)
            return;
    struct error ignored;
    orphan_log_keep(log_capture_begin(&source->release->config, source->id, source->pipes, false,
                                      NULL, &ignored),
                    source);
}
