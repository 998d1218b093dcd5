/* One daemon to a home: the lock, and the socket that only its holder may create. */
#pragma once

#include "src/base/error.h"

#include <stdint.h>

enum home_state {
    HOME_OURS,
    HOME_SERVED_BY_ANOTHER,
    HOME_UNUSABLE
};

/* With `evict`, a daemon that serves the home is asked to stop and to keep its list. */
enum home_state home_lock_take(bool evict, struct error *error);
/* For a container whose home cannot be written: listens on an abstract address instead. */
bool home_lock_do_without(struct error *error);
bool home_lock_held(void);
/* Puts back whatever of the folder, the lock and the socket has been deleted. */
bool home_lock_repair(struct error *error);
void home_lock_release(void);

/*
 * The lock file holds the token that marks this daemon's processes, until a clean exit. Finding one
 * from this boot means that keeper and daemon were both killed. 0 for none.
 */
uint32_t home_lock_read_token(void);
void home_lock_write_token(uint32_t token);
