/* The steps of a health check that can block, done in the background. */
#pragma once

#include "daemon/proc/credentials.h"
#include "src/base/strlist.h"

#include <netinet/in.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct addresses {
    union address items[4];
    size_t count;
};

/* Each kind of lookup fills in one member. */
struct lookup_result {
    struct credentials credentials;
    struct addresses addresses;
    int connection; /* or -1. `done` takes it over */
};

struct lookup;

/* `problem` is NULL for success. The lookup is gone after this. */
typedef void lookup_done_fn(void *data, const struct lookup_result *result, const char *problem);

/* Answers for numeric addresses and for localhost, which need no lookup. */
bool lookup_knows_host(const char *host, struct addresses *found);

/* These copy their arguments. `done` is never called before they return, and may never be. */
struct lookup *lookup_user(const char *user, const char *group, lookup_done_fn *done, void *data);
struct lookup *lookup_host(const char *host, lookup_done_fn *done, void *data);
/* Connects to the first of these Unix sockets that accepts, with the rights of `credentials`. */
struct lookup *lookup_socket(const struct strlist *paths, const struct credentials *credentials,
                             lookup_done_fn *done, void *data);

/* As in "look up example.com". */
const char *lookup_purpose(const struct lookup *lookup);
/* `done` will not be called. */
void lookup_abandon(struct lookup *lookup);
