#include "daemon/decisions/role.h"

const struct role_traits roles[ROLE_COUNT] = {
    [ROLE_PRIMARY] = {"primary", PROGRAM_APP, .listed = true},
    [ROLE_SUCCESSOR] = {"successor", PROGRAM_APP, "new instance", "the new instance",
                        .on_trial = true},
    [ROLE_RETIRING] = {"retiring", .program = PROGRAM_APP},
    [ROLE_SETUP] = {"setup", PROGRAM_SETUP, "setup step", "its setup step", .needed = true},
    [ROLE_EARLIER_SETUP] = {"earlier setup", PROGRAM_SETUP, "setup step",
                            .subject = "its setup step"},
    [ROLE_RELAY] = {"relay", PROGRAM_RELAY, "relay", "its relay", .needed = true},
    [ROLE_RETIRING_RELAY] = {"retiring relay", PROGRAM_RELAY, "relay", .subject = "its relay"},
};
