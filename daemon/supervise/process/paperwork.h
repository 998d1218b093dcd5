/*
 * Writing the files that no app needs in order to run: pid files, empty logs, the event history. It
 * waits until apps have been started and stopped, and is done in order, before a command reports.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `key` and `text` are what was given to paperwork_add(). */
typedef void paperwork_fn(int key, const char *text);

/* Copies `text`, which may be NULL. */
void paperwork_add(paperwork_fn *job, int key, const char *text);
/* Puts off paperwork_catch_up() for a moment. */
void paperwork_pause(void);
/* In sliced work: false if the slice was over first. */
bool paperwork_catch_up(void);
/* The same for only what had been added when paperwork_total() was `total`, and with no pause. */
bool paperwork_catch_up_to(uint64_t total);
uint64_t paperwork_total(void);
/* Does all of it now, before another daemon takes over. */
void paperwork_finish(void);
