/* Single values as users write them. Letter case never matters. */
#pragma once

#include "src/base/error.h"

#include <stdint.h>

/* true, yes, on, 1 and their opposites. */
bool parse_bool(const char *text, bool *value);
/* "1500", "1.5s", "2m", "1h", "1d". A bare number counts `bare_unit` ms. */
bool parse_duration(const char *text, int64_t bare_unit, int64_t *ms, struct error *error);
/* "1024", "200M", "1.5GB", "64KiB": all powers of 1024. */
bool parse_size(const char *text, int64_t *bytes, struct error *error);

/* "SIGTERM", "term" or "15". */
bool parse_signal(const char *text, int *number, struct error *error);
/* "SIGTERM"; "SIGRTMIN+3" is valid until the next call. NULL for no signal. */
const char *signal_name(int number);

struct listen_address {
    const char *path; /* a Unix socket: points into the text, and may be relative. Else NULL */
    char host[256];   /* without brackets; "" for every interface */
    int port;
};

/* PORT, HOST:PORT, [IPV6]:PORT, or a path: "unix:PATH", or with a slash, or ending in ".sock". */
bool parse_listen(const char *text, struct listen_address *address, struct error *error);

/* The RLIMIT_ constant for a key of `rlimits`, such as "nofile", or -1. */
int rlimit_resource(const char *name);
