/*
 * A subscriber's targets, compiled. Each keeps the meaning that it had then, and so also matches
 * later apps of that name, script or namespace. A word that meant nothing yet may be any of them.
 */
#pragma once

#include "daemon/control/target_list.h"
#include "daemon/supervise/events/event_buffer.h"

struct event_filter;

/* Takes the list's patterns. */
struct event_filter *event_filter_new(struct target_list *list);
bool event_filter_passes(const struct event_filter *filter, const struct event_source *source);
void event_filter_free(struct event_filter *filter);
