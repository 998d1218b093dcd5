/* Pid files, which are written and removed as paperwork. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Allocated. */
char *pid_file_path(const struct app_config *config, int id);
/* Both only for a primary with a process. A pid file that cannot be written is only a warning. */
void pid_file_write_soon(const struct instance *instance);
void pid_file_remove_soon(const struct instance *instance);
