/*
 * Every process that pm starts carries a mark, and its descendants inherit it through fork, exec,
 * setsid and a cleared environment. The mark is the soft value of a resource limit that has no
 * effect and that anyone may read: RLIMIT_LOCKS, or another if its hard limit is too low.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum mark_kind {
    MARK_APP,
    MARK_SPARED,     /* its descendants may outlive it */
    MARK_SUBPROCESS, /* of use only to the daemon that started it */
};

#define MARK_TOKEN_BITS 28

/* `token` tells this home's processes from others, and `serial` one run from the next. */
uint64_t mark_make(uint32_t token, enum mark_kind kind, uint32_t serial);
bool mark_matches(uint64_t mark, uint32_t token, enum mark_kind kind);

/* The limit that carries the marks of this process's children, or -1 if none can. */
int mark_resource(void);
/* Marks the calling process; 0 takes the mark off. It writes to no memory but its stack. */
void mark_self(uint64_t mark);
/* 0 when there is none. */
uint64_t mark_of(pid_t pid);
