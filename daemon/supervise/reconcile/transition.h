/* Feeds inputs to an instance's state machine. Nothing else changes its state. */
#pragma once

#include "daemon/supervise/model/model.h"

/* What the new state owes is done later in this turn of the loop, by reconcile.c. */
void instance_apply(struct instance *instance, enum input_kind kind);
/* The same, for an input that pm or the user brought about. `why` is kept as the reason. */
void instance_command(struct instance *instance, enum input_kind kind, const char *why);
void instance_note_exit(struct instance *instance, int status);
/* For an instance that was read from the journal. */
void instance_resume(struct instance *instance);
