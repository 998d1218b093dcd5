#include "daemon/control/home_repair.h"

#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/home_lock.h"
#include "daemon/loop/background.h"
#include "daemon/storage/list/list_file.h"
#include "daemon/storage/list/store.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/home.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <grp.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Long enough for an `rm -r` to finish. */
#define REPAIR_DELAY_MS 100
#define REPAIR_RETRY_MS 5000

/* There is one at a time, and it is the thread's until that is done. */
static struct {
    const char *group_name;
    gid_t group;
    bool repaired;
    struct error error; /* why not */
    int access_cause;   /* why the group was not let in, or 0 */
} job = {.group = NO_GROUP};

static struct {
    const struct home_repair_hooks *hooks;
    struct poller *events;
    struct timer *timer;
} home;

static gid_t find_group(const char *name)
{
    for (size_t size = 1024;; size *= 4) {
        AUTO_FREE char *strings = xmalloc(size);
        struct group entry, *found = NULL;
        if (getgrnam_r(name, &entry, strings, size, &found) != ERANGE)
            return found ? found->gr_gid : NO_GROUP;
    }
}

static void watch_and_open_to_group(void)
{
    inotify_add_watch(FD_HOME_WATCH, home_folder(), IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF);
    AUTO_FREE char *socket_path = home_path(PROTOCOL_SOCKET_NAME);
    bool opened = job.group == NO_GROUP ||
                  (chown(home_folder(), -1, job.group) == 0 && chmod(home_folder(), 0710) == 0 &&
                   chown(socket_path, -1, job.group) == 0 && chmod(socket_path, 0660) == 0);
    job.access_cause = opened ? 0 : errno;
}

static void on_home_event(void *data, int events);

/* What happens to the home during a job waits in the kernel until now. */
static void end_job(void)
{
    if (job.access_cause != 0)
        daemon_log("socket_group: cannot open %s to the group: %s", home_folder(),
                   strerror(job.access_cause));
    job.access_cause = 0;
    poller_set(&home.events, FD_HOME_WATCH, UV_READABLE, on_home_event, NULL);
}

static void repair(UNUSED void *data)
{
    job.repaired = home_lock_repair(&job.error);
    if (job.repaired)
        watch_and_open_to_group();
}

static void begin_repair(void *data);

static void on_repaired(UNUSED void *data)
{
    home.hooks->repaired();
    end_job();
    if (!job.repaired) {
        daemon_log("cannot put the home back: %s", job.error.text);
        timer_set(&home.timer, clock_steady_ms() + REPAIR_RETRY_MS, begin_repair, NULL);
        return;
    }
    log_reopen_all();
    store_invalidate();
    /* A write that failed while the home was gone would be tried again only after seconds. */
    store_sync(NULL, NULL);
    daemon_log("put back what had been removed from %s", home_folder());
}

/* Without its socket the daemon could not be reached, and a second one would be started. */
static void begin_repair(UNUSED void *data)
{
    poller_cancel(&home.events);
    home.hooks->repairing();
    background_run(NULL, repair, on_repaired, NULL);
}

static void on_home_event(UNUSED void *data, UNUSED int events)
{
    _Alignas(struct inotify_event) char bytes[4096];
    ssize_t size = read(FD_HOME_WATCH, bytes, sizeof bytes);
    for (const char *at = bytes; at < bytes + size;) {
        const struct inotify_event *event = (const struct inotify_event *)at;
        const char *name = event->len > 0 ? event->name : NULL;
        if (home.timer || event->mask & (IN_MOVE_SELF | IN_Q_OVERFLOW) ||
            text_equal(name, PROTOCOL_SOCKET_NAME) || text_equal(name, HOME_LOCK_NAME) ||
            text_equal(name, LIST_FILE_NAME))
            timer_set(&home.timer, clock_steady_ms() + REPAIR_DELAY_MS, begin_repair, NULL);
        at += sizeof *event + event->len;
    }
}

static void set_up(UNUSED void *data)
{
    if (job.group_name)
        job.group = find_group(job.group_name);
    if (home_lock_held())
        watch_and_open_to_group();
}

static void on_set_up(UNUSED void *data)
{
    if (job.group_name && job.group == NO_GROUP)
        daemon_log("socket_group: there is no group '%s'", job.group_name);
    end_job();
    home.hooks->ready(job.group);
}

void home_repair_start(const char *group, const struct home_repair_hooks *hooks)
{
    home.hooks = hooks;
    job.group_name = group;
    /* The last daemon's is kept: closing one waits for the kernel. /dev/null refuses the ioctl. */
    if (ioctl(FD_HOME_WATCH, FIONREAD, &(int){0}) < 0)
        descriptors_install(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), FD_HOME_WATCH);
    background_run(NULL, set_up, on_set_up, NULL);
}
