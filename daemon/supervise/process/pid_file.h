/* Pid files. They are written and removed in the background, a folder at a time. */
#pragma once

#include "daemon/supervise/model/model.h"

/* A change that is not on the disk yet. */
struct pid_file {
    char *path;
    pid_t pid;
    bool remove;
    unsigned journaled;
    struct pid_file *prev, *next;

    bool only_if_ours; /* remove it only if it still holds `pid` */
    int key;           /* of the instance to warn if it cannot be written */
    int cause;
    struct pid_file *batch_prev, *batch_next;
};

/* Allocated. */
char *pid_file_path(const struct app_config *config, int id);
/* Both do nothing for an instance that users do not see. It must have a process. */
void pid_file_write_soon(const struct instance *instance);
void pid_file_remove_soon(const struct instance *instance);
/* Calls `done`, perhaps at once, when the app's pid files are up to date or their disk hangs. */
void pid_files_sync(const struct app_config *config, loop_fn *done, void *data);

/* For the journal; newest first. */
struct pid_file *pid_files_pending(void);
/* For a change that the last daemon may or may not have made. */
void pid_file_redo(const char *path, pid_t pid, bool remove);
