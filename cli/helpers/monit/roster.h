/* The instances, their histories, the filter and the selection. */
#pragma once

#include "cli/helpers/monit/history.h"
#include "src/base/json.h"

enum gauge {
    GAUGE_CPU,
    GAUGE_MEMORY,
    GAUGE_LAG,
    GAUGE_COUNT
};

struct row {
    int64_t id;
    const json_t *instance;
    struct history histories[GAUGE_COUNT];
};

/* Zeroed is empty. */
struct roster {
    json_t *list;
    struct row **rows; /* by id */
    size_t count;
    struct buf filter;
    struct row **shown; /* those that pass the filter */
    size_t shown_count;
    size_t position;   /* of the selection in `shown` */
    int64_t chosen_id; /* the selection stays on it while rows come and go */
};

/* Takes the result of `list`, and adds a sample to each history. */
void roster_update(struct roster *roster, json_t *list);
/* Call it after changing `filter`: text that a name, namespace or status must contain. */
void roster_refilter(struct roster *roster);
void roster_move(struct roster *roster, long steps);
/* NULL when no row is shown. */
const struct row *roster_selected(const struct roster *roster);
/* How many instances have that name. */
size_t roster_app_size(const struct roster *roster, const char *name);
void roster_free(struct roster *roster);
