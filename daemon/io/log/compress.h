/* Runs the gzip helper on rotated logs: one at a time, unless one takes long. */
#pragma once

void log_compress_archives(const char *path);
