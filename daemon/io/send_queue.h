/* Sends messages on a Unix stream socket, in order and each whole, however slowly it is read. */
#pragma once

#include "daemon/io/spool.h"

/* The kernel takes a message up to this long whole, or not at all. */
#define SEND_QUEUE_SHORT_MESSAGE ((size_t)16 * 1024)
/* Once so much has been queued, nothing more is until all of it has gone. */
#define SEND_QUEUE_MAX_BYTES ((size_t)4 * 1024 * 1024)
#define SEND_QUEUE_MAX_DESCRIPTORS 64

/* Zeroed is empty. */
struct send_queue {
    struct spool spool; /* the messages that have no descriptor */
    struct descriptor_message *with_descriptors;
    int descriptor_count;
};

/* In each of these, `fd` is attached to the message unless it is -1, and stays the caller's. */

/* Sends a short message past an empty queue, if the socket has room. */
bool send_queue_bypass(const struct send_queue *queue, int socket, const char *message, int fd);
/* False if it does not fit, or is long and has a descriptor. */
bool send_queue_add(struct send_queue *queue, const char *message, int fd);
/* Sends what the socket has room for. If the far end takes no more, drops everything. */
void send_queue_flush(struct send_queue *queue, int socket);
bool send_queue_is_empty(const struct send_queue *queue);
void send_queue_clear(struct send_queue *queue);
