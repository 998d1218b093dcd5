/* The latest log lines of the selected app. */
#pragma once

#include "cli/helpers/monit/roster.h"
#include "cli/logs/follower.h"

#define LOG_PANE_LINES 128

struct log_entry {
    int64_t id; /* negative for a file that instances share */
    bool is_error;
    struct buf text;
};

/* Zeroed is empty. */
struct log_pane {
    struct log_follower *follower; /* NULL until the daemon has named the files */
    struct log_entry entries[LOG_PANE_LINES];
    size_t added;
    json_t *request;    /* the params of the `list` that names them */
    int64_t generation; /* changes when the app's processes do, as its files may have */
    bool is_asking;
};

/* Follows the roster's selection. Call it whenever that, or the roster, may have changed. */
void log_pane_select(struct log_pane *pane, const struct roster *roster);
size_t log_pane_count(const struct log_pane *pane);
/* 0 is the oldest. */
const struct log_entry *log_pane_at(const struct log_pane *pane, size_t index);
