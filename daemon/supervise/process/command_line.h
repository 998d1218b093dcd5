/* Everything that spawn_process() needs to start an instance's process. */
#pragma once

#include "daemon/proc/spawn.h"
#include "daemon/supervise/model/model.h"

struct command_line {
    struct spawn spawn;
    struct strlist argv;
    struct strlist envp;
    struct spawn_limit limits[RLIM_NLIMITS];
};

/* `childs` are the child's ends of its pipes and channel. On failure there is nothing to free. */
bool command_line_build(struct command_line *command, const struct instance *instance,
                        json_t *environment, const int childs[END_COUNT], struct error *error);
void command_line_free(struct command_line *command);
