/* Unix socket addresses for paths of any length. */
#pragma once

#include <stdbool.h>

/* A path that starts with '@' is abstract. On failure both leave the cause in errno. */
bool unix_socket_bind(int fd, const char *path);
bool unix_socket_connect(int fd, const char *path);
