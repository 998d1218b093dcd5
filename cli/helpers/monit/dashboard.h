/* Everything that the dashboard shows. */
#pragma once

#include "cli/helpers/monit/log_pane.h"
#include "cli/helpers/monit/roster.h"

struct action;

struct dashboard {
    struct roster roster;
    struct log_pane log;
    char *trouble; /* why the list is out of date, or NULL */

    struct buf message; /* shown in place of the keys */
    bool is_failure;    /* of `message`, which then stays until a key is pressed */
    int64_t message_ends;
    bool is_filtering;
    /* An action that awaits confirmation, and the instance that was selected for it. */
    const struct action *action;
    json_t *subject;

    bool is_finished;
};
