/* Runs the gzip helper on rotated logs, one at a time. */
#pragma once

#include "daemon/io/log/log.h"

void log_compress_init(const struct log_hooks *hooks);
void log_compress_archives(const char *path);
