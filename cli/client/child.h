/* Running another program beside a command. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct redirection {
    int from; /* here */
    int to;   /* in the child */
};

/* argv[0] is looked up in PATH. Returns -1 with the cause in errno. */
pid_t child_start(const char *const argv[], const struct redirection *redirections, size_t count);
