/* Hosts, ports and URLs as users write them. */
#pragma once

#include "src/base/error.h"

struct endpoint {
    char host[256]; /* without brackets; "" when there is none */
    int port;       /* 0 when there is none */
    bool tls;
};

/* PORT, :PORT, HOST:PORT or [IPV6]:PORT. */
bool endpoint_parse(const char *text, struct endpoint *endpoint, struct error *error);
/* http[s]://HOST[:PORT][/PATH], or only /PATH. `path` is left pointing into `url`. */
bool endpoint_parse_url(const char *url, struct endpoint *endpoint, const char **path,
                        struct error *error);
/* HOST:PORT, with brackets where the host needs them. Allocated. */
char *endpoint_text(const struct endpoint *endpoint);
