/* What an instance is for. Code asks for a role's traits, so that a new role is one more row. */
#pragma once

#include <stdbool.h>

enum role {
    ROLE_PRIMARY,
    ROLE_SUCCESSOR,     /* started by a reload to replace the primary with the same id */
    ROLE_RETIRING,      /* replaced, or withdrawn */
    ROLE_SETUP,         /* the steps before the server, as in `migrate && server` */
    ROLE_EARLIER_SETUP, /* of an earlier start: it is left to finish, and then run again */
    ROLE_RELAY,
    ROLE_RETIRING_RELAY, /* its socket is closed, but it still carries connections */
    ROLE_COUNT,
};

enum program {
    PROGRAM_APP,
    PROGRAM_SETUP,
    PROGRAM_RELAY,
};

struct role_traits {
    const char *name; /* in the journal */
    enum program program;
    const char *label;   /* in events, as in "relay: started"; NULL for none */
    const char *subject; /* in a sentence about the app, as in "its relay exited"; or NULL */
    bool listed;         /* users see it. Only such a one has a pid file and gets connections */
    bool on_trial;       /* it is not restarted, and any end of it is a failure */
    bool needed;         /* a start or reload of the app fails when it does */
};

extern const struct role_traits roles[ROLE_COUNT];
