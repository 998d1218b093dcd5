/* Finds what a process tree listens on, by matching its descriptors with the kernel's sockets. */
#pragma once

#include "daemon/proc/tree.h"
#include "src/base/strlist.h"

/* What is known of one tree. Zeroed is unscanned. */
struct ports {
    unsigned scanned_epoch;
    struct intlist inodes;
};

/* Asks the kernel which sockets listen, unless there are many and it has just answered. */
void ports_refresh(void);
/* For a tree that has just been started, and so has none of the sockets known so far. */
void ports_begin(struct ports *ports);
/* Reads the tree's descriptors, but only if some socket has begun to listen since the last time. */
void ports_scan(struct ports *ports, const struct tree *tree);
/* It may have a socket that was listening before it started, so the next scan must look. */
void ports_expire(struct ports *ports);
void ports_free(struct ports *ports);

void ports_add_labels(const struct ports *ports, struct strlist *labels);
/* Whether it listens on this TCP port or, for 0, on any TCP or UDP port. */
bool ports_include(const struct ports *ports, int port);
/*
 * Whether this TCP port is open, and the tree has a process whose descriptors may not be read, as
 * after `setcap`.
 */
bool ports_may_hide(const struct tree *tree, int port);
/* Its lowest TCP port, or 0. */
int ports_first_tcp(const struct ports *ports);

/* "3000" for every interface, else "127.0.0.1:3000" or "[::1]:3000"; UDP ends in "/udp". */
char *ports_label(int family, const void *address, int port, bool udp);
