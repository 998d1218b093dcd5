#include "daemon/io/send_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

struct descriptor_message {
    size_t after; /* it is due when so much of the spool has been sent */
    char *text;
    int fd;
    struct descriptor_message *prev, *next;
};

static bool send_short(int socket, const char *text, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec bytes = {(void *)text, strlen(text)};
    struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    if (fd >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), &fd, sizeof fd);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

bool send_queue_bypass(const struct send_queue *queue, int socket, const char *message, int fd)
{
    return send_queue_is_empty(queue) && strlen(message) <= SEND_QUEUE_SHORT_MESSAGE &&
           send_short(socket, message, fd);
}

bool send_queue_add(struct send_queue *queue, const char *message, int fd)
{
    size_t size = strlen(message);
    if (fd < 0)
        return queue->spool.size + size <= SEND_QUEUE_MAX_BYTES &&
               spool_add(&queue->spool, message, size);
    if (size > SEND_QUEUE_SHORT_MESSAGE || queue->descriptor_count == SEND_QUEUE_MAX_DESCRIPTORS)
        return false;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    struct descriptor_message *queued = xmalloc(sizeof *queued);
    *queued = (struct descriptor_message){queue->spool.size, xstrdup(message), .fd = copy};
    DL_APPEND(queue->with_descriptors, queued);
    queue->descriptor_count++;
    return true;
}

static void drop_first_descriptor(struct send_queue *queue)
{
    struct descriptor_message *first = queue->with_descriptors;
    DL_DELETE(queue->with_descriptors, first);
    queue->descriptor_count--;
    close(first->fd);
    free(first->text);
    free(first);
}

static bool send_all(struct send_queue *queue, int socket)
{
    for (const struct descriptor_message *first; (first = queue->with_descriptors);) {
        if (!spool_send(&queue->spool, socket, first->after))
            return false;
        if (!send_short(socket, first->text, first->fd) && errno == EAGAIN)
            return false;
        drop_first_descriptor(queue);
    }
    return spool_send(&queue->spool, socket, queue->spool.size);
}

void send_queue_flush(struct send_queue *queue, int socket)
{
    if (send_all(queue, socket) || errno == EPIPE || errno == ECONNRESET)
        send_queue_clear(queue);
}

bool send_queue_is_empty(const struct send_queue *queue)
{
    return queue->spool.size == 0 && !queue->with_descriptors;
}

void send_queue_clear(struct send_queue *queue)
{
    while (queue->with_descriptors)
        drop_first_descriptor(queue);
    spool_clear(&queue->spool);
}
