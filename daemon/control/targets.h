/* Finds the instances that a call's `targets` or `names` mean. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/control/target_list.h"
#include "daemon/supervise/model/model.h"

/* False means that the call has been failed. Free the list in either case. */
bool targets_read(struct call *call, struct target_list *list);

/*
 * An array of [name, ids], one an app, with no ids for the whole app. Names and ids, not
 * pointers, since apps can go while a call is served. With no targets it is all apps, if that is
 * `optional`. NULL means that the call has been failed.
 */
json_t *targets_select(struct call *call, bool optional);

/* NULL if the app has gone. */
struct app *selected_app(const json_t *selected);
/* NULL if it has gone, or is going. */
struct app *selected_listed_app(const json_t *selected);
/* Fills `ids`, sorted, and returns it; or NULL for the whole app. */
const struct intlist *selected_ids(const json_t *selected, struct intlist *ids);
/* Adds the ids of all that are selected, and sorts. */
void selection_add_ids(const json_t *selection, struct intlist *ids);
