/*
 * Which apps and instances the journal and the stored list may be behind on. An app is noted
 * whenever it is reviewed or asks to be; each reader then writes it only if its own copy differs.
 */
#pragma once

#include "daemon/supervise/model/model.h"

void changes_note_app(struct app *app);

bool changes_are_pending(enum change_reader reader);
/* Both hand the list over, and begin a new one. It also names those that have gone. */
struct strlist changes_take_apps(enum change_reader reader);
struct intlist changes_take_instance_keys(void);
