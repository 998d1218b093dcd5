#include "daemon/io/health/lookup.h"

#include "daemon/loop/background.h"
#include "src/os/file.h"
#include "src/os/unix_socket.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct lookup {
    char *purpose;
    char *name; /* of the user or the host */
    char *group;
    struct strlist paths;
    struct lookup_result result;
    char *problem;
    lookup_done_fn *done; /* NULL once abandoned */
    void *data;
};

bool lookup_knows_host(const char *host, struct addresses *found)
{
    union address *items = found->items;
    if (strcasecmp(host, "localhost") == 0) {
        uv_ip4_addr("127.0.0.1", 0, &items[0].v4);
        uv_ip6_addr("::1", 0, &items[1].v6);
        found->count = 2;
    } else {
        found->count =
            uv_ip4_addr(host, 0, &items[0].v4) == 0 || uv_ip6_addr(host, 0, &items[0].v6) == 0;
    }
    return found->count > 0;
}

static struct lookup *lookup_new(lookup_done_fn *done, void *data)
{
    struct lookup *lookup = xmalloc(sizeof *lookup);
    *lookup = (struct lookup){.result.connection = -1, .done = done, .data = data};
    return lookup;
}

static void on_done(void *data)
{
    struct lookup *lookup = data;
    if (lookup->done)
        lookup->done(lookup->data, &lookup->result, lookup->problem);
    else
        fd_close(&lookup->result.connection);
    credentials_free(&lookup->result.credentials);
    strlist_free(&lookup->paths);
    free(lookup->purpose);
    free(lookup->name);
    free(lookup->group);
    free(lookup->problem);
    free(lookup);
}

static void find_user(void *data)
{
    struct lookup *lookup = data;
    struct error error;
    if (!credentials_resolve(&lookup->result.credentials, lookup->name, lookup->group, &error))
        lookup->problem = xstrdup(error.text);
}

struct lookup *lookup_user(const char *user, const char *group, lookup_done_fn *done, void *data)
{
    struct lookup *lookup = lookup_new(done, data);
    lookup->purpose = xstrdup("look up the app's user");
    lookup->name = user ? xstrdup(user) : NULL;
    lookup->group = group ? xstrdup(group) : NULL;
    background_run(NULL, find_user, on_done, lookup);
    return lookup;
}

static void find_host(void *data)
{
    struct lookup *lookup = data;
    struct addresses *found = &lookup->result.addresses;
    struct addrinfo *answer;
    int status =
        getaddrinfo(lookup->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &answer);
    if (status != 0) {
        lookup->problem = xasprintf("cannot %s: %s", lookup->purpose,
                                    status == EAI_SYSTEM ? strerror(errno) : gai_strerror(status));
        return;
    }
    for (const struct addrinfo *each = answer; each && found->count < COUNT_OF(found->items);
         each = each->ai_next)
        memcpy(&found->items[found->count++], each->ai_addr, each->ai_addrlen);
    freeaddrinfo(answer);
}

struct lookup *lookup_host(const char *host, lookup_done_fn *done, void *data)
{
    struct lookup *lookup = lookup_new(done, data);
    lookup->purpose = xasprintf("look up %s", host);
    lookup->name = xstrdup(host);
    background_run(NULL, find_host, on_done, lookup);
    return lookup;
}

static void connect_as_app(void *data)
{
    struct lookup *lookup = data;
    int *fd = &lookup->result.connection;
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    for (size_t i = 0; i < lookup->paths.count; i++)
        if (unix_socket_connect(*fd, lookup->paths.items[i]))
            return;
    lookup->problem = errno == EACCES ? xstrdup("the app's user may not connect to its socket")
                                      : xstrdup("it does not listen");
    fd_close(fd);
}

static void find_socket(void *data)
{
    struct lookup *lookup = data;
    if (!credentials_run_as(&lookup->result.credentials, true, connect_as_app, lookup))
        lookup->problem = xasprintf("cannot act as the app's user: %s", strerror(errno));
}

struct lookup *lookup_socket(const struct strlist *paths, const struct credentials *credentials,
                             lookup_done_fn *done, void *data)
{
    struct lookup *lookup = lookup_new(done, data);
    lookup->purpose = xstrdup("connect to its socket");
    for (size_t i = 0; i < paths->count; i++)
        strlist_add(&lookup->paths, paths->items[i]);
    credentials_copy(&lookup->result.credentials, credentials);
    background_run(NULL, find_socket, on_done, lookup);
    return lookup;
}

const char *lookup_purpose(const struct lookup *lookup)
{
    return lookup->purpose;
}

void lookup_abandon(struct lookup *lookup)
{
    lookup->done = NULL;
}
