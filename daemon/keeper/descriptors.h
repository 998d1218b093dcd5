/*
 * The keeper and the daemon share one descriptor table, so whatever the daemon opened is still
 * open after it dies. A few descriptors have fixed numbers. The next daemon claims those others
 * that the journal names, and closes the rest.
 */
#pragma once

#include "src/base/intlist.h"
#include "src/proto/protocol.h"

#include <stdint.h>

/* These pass from one version to the next: never renumber them. An unused one is /dev/null. */
enum fixed_fd {
    FD_NULL = 3,
    FD_LOCK = KEEPER_LOCK_FD,
    FD_HOME_CLAIM = 5,
    FD_CONTROL = 6,
    FD_JOURNAL = 7,
    FD_EXITS_SEND = 8, /* from the keeper to the daemon: struct exit_report */
    FD_EXITS_RECEIVE = 9,
    FD_PROGRAM = 10,
    FD_PREVIOUS_PROGRAM = 11,
    FD_SERVICE_MANAGER = 12,
    FD_APP_NOTIFY = 13,
    FD_HOME_WATCH = 14,
    FD_SUCCESSION = 15, /* in an update: one token, for the old daemon or the new */
    FD_STAGING = 16,    /* from here: a new child's descriptors, on their way to 0, 1, 2... */
    FD_FIRST_FREE = 24,
};

#define DESCRIPTORS_HELD_BACK 48

/* Closes what was inherited and sets the fixed numbers aside. */
void descriptors_reserve(void);
/* Moves `fd` to a fixed number. False if it is -1. */
bool descriptors_install(int fd, enum fixed_fd number);
/* Raises the limit, and returns the soft limit that was in force. */
int64_t descriptors_raise_limit(void);
int descriptors_limit(void);
/* Grows the table before it is shared: afterwards each doubling would take some 15 ms. */
void descriptors_make_room(void);
/* Whether a new descriptor, the lowest that was free, is among the last few: those are for clients.
 */
bool descriptors_scarce(int fd);
/* For a new child, which shares the table: gives it one of its own, with only the first `count`. */
bool descriptors_keep_only_first(int count);
/* Before an exit, since a thread that hangs in a filesystem would keep them all open. */
void descriptors_close_sockets_and_pipes(void);
/* Lets every descriptor survive an exec, or none. */
void descriptors_keep_across_exec(bool keep);

/* Notes what the last daemon left open. Call before opening anything. */
void descriptors_take_stock(void);
/* Tells one open file from another that got the same number later. */
int64_t descriptors_identity(int fd);
/* Returns `fd` if it is a pipe, socket or memory file that was left open with that identity; or -1.
 */
int descriptors_claim(int fd, int64_t identity);
/* Offers each unclaimed descriptor to `wanted`, and closes those it turns down. */
void descriptors_close_unclaimed(bool (*wanted)(int fd));
