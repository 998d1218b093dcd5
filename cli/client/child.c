#include "cli/client/child.h"

#include <errno.h>
#include <spawn.h>
#include <unistd.h>

pid_t child_start(const char *const argv[], const struct redirection *redirections, size_t count)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (size_t i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(&actions, redirections[i].from, redirections[i].to);
    pid_t pid;
    int cause = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = cause;
    return cause ? -1 : pid;
}
