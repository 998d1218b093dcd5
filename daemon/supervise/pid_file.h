/* Pid files are written and removed once no app waits to be started or signalled. */
#pragma once

#include "daemon/supervise/model.h"

/* Allocated. */
char *pid_file_path(const struct app_config *config, int id);
/* Both only for a primary with a process. A pid file that cannot be written is only a warning. */
void pid_file_write_soon(const struct instance *instance);
void pid_file_remove_soon(const struct instance *instance);
/* Does so for one slice. Returns whether all that is due is done. */
bool pid_files_catch_up(void);
