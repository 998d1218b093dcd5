#include "daemon/io/socket_jobs.h"

#include "daemon/loop/background.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <utlist.h>

struct socket_job {
    /* The thread's, while it works. */
    struct listen_request request;
    struct bind_result result;

    bound_fn *bound; /* NULL if it closes, or was cancelled */
    void *data;
    json_t *saved; /* the socket that it closes */
    struct closing_sockets *closing;
    struct timer *timeout;
    struct socket_job *prev, *next;
};

static void run_in_order(struct socket_job *job, loop_fn *work, loop_fn *done)
{
    const struct listen_request *request = &job->request;
    AUTO_FREE char *queue =
        request->file.path
            ? xasprintf("socket %s", request->file.path)
            : xasprintf("socket %s:%d", request->host ? request->host : "", request->port);
    background_run(queue, work, done, job);
}

static void unlist(struct socket_job *job)
{
    DL_DELETE(job->closing->jobs, job);
    timer_cancel(&job->timeout);
    job->closing = NULL;
}

static void report_closed(void *data)
{
    struct socket_job *job = data;
    const struct closing_sockets *closing = job->closing;
    if (!closing)
        return;
    unlist(job);
    if (closing->owner)
        closing->closed(closing->owner);
}

static void list_as_closing(struct socket_job *job, struct closing_sockets *closing)
{
    if (!closing)
        return;
    job->closing = closing;
    DL_APPEND(closing->jobs, job);
    timer_set(&job->timeout, clock_steady_ms() + SOCKET_CLOSE_TIMEOUT_MS, report_closed, job);
}

static void job_end(void *data)
{
    struct socket_job *job = data;
    report_closed(job);
    socket_file_free(&job->request.file);
    free(job->request.host);
    json_decref(job->saved);
    free(job);
}

static void bind_in_background(void *data)
{
    struct socket_job *job = data;
    int fd = listen_socket_open(&job->request, &job->result.error);
    job->result.code = fd < 0 ? fd : 0;
    job->result.socket.fd = fd;
}

static void on_bound(void *data)
{
    struct socket_job *job = data;
    if (job->result.code == 0) {
        job->result.socket.file = job->request.file;
        job->request.file = (struct socket_file){0};
    }
    if (job->bound)
        job->bound(job->data, &job->result);
    else if (job->result.code == 0)
        socket_close(&job->result.socket, job->closing);
    job_end(job);
}

struct socket_job *socket_bind(struct listen_request request, bound_fn *bound, void *data)
{
    struct socket_job *job = xmalloc(sizeof *job);
    *job = (struct socket_job){.request = request, .bound = bound, .data = data};
    run_in_order(job, bind_in_background, on_bound);
    return job;
}

void socket_bind_cancel(struct socket_job **job, struct closing_sockets *closing)
{
    if (!*job)
        return;
    (*job)->bound = NULL;
    list_as_closing(*job, closing);
    *job = NULL;
}

static void close_in_background(void *data)
{
    struct socket_job *job = data;
    socket_file_remove(&job->request.file);
    fd_close(&job->result.socket.fd);
}

void socket_close(struct listen_socket *socket, struct closing_sockets *closing)
{
    int type = 0;
    getsockopt(socket->fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (type == SOCK_STREAM)
        shutdown(socket->fd, SHUT_RD);
    if (socket->file.path) {
        struct socket_job *job = xmalloc(sizeof *job);
        *job = (struct socket_job){.request.file = socket->file,
                                   .result.socket.fd = socket->fd,
                                   .saved = listen_socket_save(socket)};
        list_as_closing(job, closing);
        run_in_order(job, close_in_background, job_end);
    } else {
        fd_close(&socket->fd);
        socket_file_free(&socket->file);
    }
    *socket = (struct listen_socket){.fd = -1};
}

void closing_sockets_forget(struct closing_sockets *closing)
{
    struct socket_job *job, *next;
    DL_FOREACH_SAFE (closing->jobs, job, next)
        unlist(job);
}

json_t *closing_sockets_save(const struct closing_sockets *closing)
{
    json_t *saved = closing->jobs ? json_array() : NULL;
    const struct socket_job *job;
    DL_FOREACH (closing->jobs, job)
        if (job->saved)
            json_array_append(saved, job->saved);
    return saved;
}

void closing_sockets_restore(struct closing_sockets *closing, const json_t *saved)
{
    struct listen_socket socket;
    for (size_t i = 0; i < json_array_size(saved); i++)
        if (listen_socket_restore(&socket, json_array_get(saved, i)))
            socket_close(&socket, closing);
}
