/* An instance's process: starting it, what is attached to it while it lives, and clearing up. */
#pragma once

#include "daemon/supervise/model/model.h"

struct process *process_new(struct release *release);

/* Carries out ACTION_SPAWN, unless it turns out that the app's setup must run first. */
void process_start(struct instance *instance);
/* For one that the last daemon started. It takes what worker_save() and channel_save() gave. */
void process_resume(struct instance *instance, const json_t *listeners, const json_t *channel);
void process_end(struct instance *instance);

/* Whether the process can be asked for its event-loop lag. */
bool process_has_event_loop(const struct process *process);
/* The app's cluster, made when it is first needed. */
struct cluster *app_cluster(struct app *app);
/* The hook for a log capture, whose owner is the instance. */
void process_note_dropped_output(void *data, size_t size);
