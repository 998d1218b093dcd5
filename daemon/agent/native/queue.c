#include "daemon/agent/native/queue.h"

#include "src/os/descriptor_batch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define QUEUES_MAX 64

static struct queue {
    uv_poll_t poll; /* open once there is a receiving end */
    bool in_use;
    atomic_bool gives;
    atomic_int sending;
    int receiving;
} queues[QUEUES_MAX];

static uv_loop_t *loop;
static void (*on_queued)(int number);

void queues_start(uv_loop_t *app_loop, void (*queued)(int number))
{
    loop = app_loop;
    on_queued = queued;
}

int queue_add(void)
{
    for (int number = 0; number < QUEUES_MAX; number++) {
        struct queue *queue = &queues[number];
        if (!queue->in_use) {
            queue->in_use = true;
            queue->sending = queue->receiving = -1;
            return number;
        }
    }
    return -1;
}

static void on_closed(uv_handle_t *poll)
{
    ((struct queue *)poll)->in_use = false;
}

void queue_remove(int number)
{
    struct queue *queue = &queues[number];
    queue->gives = false;
    if (queue->sending >= 0)
        close(atomic_exchange(&queue->sending, -1));
    queue->in_use = queue->receiving >= 0;
    if (queue->in_use) {
        uv_close((uv_handle_t *)&queue->poll, on_closed);
        close(queue->receiving);
        queue->receiving = -1;
    }
}

void queue_set_end(int number, bool sending, int fd)
{
    struct queue *queue = &queues[number];
    int copy =
        (sending ? queue->sending : queue->receiving) < 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    if (sending) {
        queue->sending = copy;
    } else if (uv_poll_init(loop, &queue->poll, copy) == 0) {
        uv_unref((uv_handle_t *)&queue->poll);
        queue->receiving = copy;
    } else {
        close(copy);
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    if (status < 0 || (events & UV_DISCONNECT))
        uv_poll_stop(poll);
    else
        on_queued((int)((struct queue *)poll - queues));
}

void queue_configure(int number, bool takes, bool gives)
{
    struct queue *queue = &queues[number];
    queue->gives = gives;
    if (queue->receiving >= 0 && takes)
        uv_poll_start(&queue->poll, UV_READABLE | UV_DISCONNECT, on_readable);
    else if (queue->receiving >= 0)
        uv_poll_stop(&queue->poll);
}

bool queue_gives(int number)
{
    return queues[number].gives;
}

bool queue_is_empty(int number)
{
    int waiting = 0;
    ioctl(queues[number].sending, SIOCOUTQ, &waiting);
    return waiting == 0;
}

int queue_give(int number, const int *fds, int count)
{
    return count == 0 || descriptor_batch_send(queues[number].sending, fds, count) ? 0 : errno;
}

int queue_take(int number, int *fds)
{
    return descriptor_batch_receive(queues[number].receiving, fds);
}
