#include "cli/helpers/monit/call.h"

#include "src/os/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A pipe that carries a pointer to each finished call. */
static int finished[2];

int calls_open(void)
{
    return pipe2(finished, O_CLOEXEC) == 0 ? finished[0] : -1;
}

static void *run_call(void *data)
{
    struct call *call = data;
    struct client *client = client_open(&(struct client_options){0}, &call->reply);
    if (client) {
        client_call(client, call->method, json_deep_copy(call->params), &call->reply);
        client_close(client);
    }
    fd_write_all(finished[1], &call, sizeof(struct call *));
    return NULL;
}

void call_start(const char *method, json_t *params, call_done_fn *done, void *data)
{
    struct call *call = xmalloc(sizeof *call);
    *call = (struct call){.method = method, .params = params, .done = done, .data = data};
    /* Signals belong to the main thread, whose poll() a resize must interrupt. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_call, call) == 0)
        pthread_detach(thread);
    else
        run_call(call);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void calls_dispatch(void)
{
    struct call *call;
    if (read(finished[0], &call, sizeof(struct call *)) <= 0)
        return;
    call->done(call->data, call);
    json_decref(call->params);
    reply_free(&call->reply);
    free(call);
}
