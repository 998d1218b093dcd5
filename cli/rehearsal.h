/* Works out what a start would execute, as the daemon does, and starts nothing. */
#pragma once

#include "src/launch/launch.h"

struct rehearsal {
    struct launch launch;
    json_t *from_files; /* the variables of env_file */
    struct strlist warnings;
};

/* `caller` is the environment of whoever asks. Free it whatever the result. */
bool rehearsal_run(struct rehearsal *rehearsal, const struct app_config *config,
                   const json_t *caller, struct error *error);
void rehearsal_free(struct rehearsal *rehearsal);
