#include "daemon/io/log/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#define USUAL_CAPACITY (64 * 1024)
/* An eighth of the default pipe-user-pages-soft, past which all of a user's new pipes are tiny. */
#define GROWTH_BUDGET (8 * 1024 * 1024)

static int scratch[2] = {-1, -1};
static int scratch_capacity;
static int nowhere = -1;
static struct buf peeked;
static int growth;

bool log_pipes_init(void)
{
    nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0 || pipe2(scratch, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    fcntl(scratch[0], F_SETPIPE_SZ, (int)LOG_LINE_MAX);
    scratch_capacity = fcntl(scratch[0], F_GETPIPE_SZ);
    return true;
}

void log_pipes_rest(void)
{
    buf_free(&peeked);
}

size_t log_pipe_pending(const struct log_pipe *pipe)
{
    int size = 0;
    ioctl(pipe->fd, FIONREAD, &size);
    return size;
}

bool log_pipe_is_hung_up(const struct log_pipe *pipe)
{
    return poll(&(struct pollfd){.fd = pipe->fd}, 1, 0) > 0;
}

static void discard(int fd, size_t size)
{
    for (ssize_t gone = 1; size > 0 && gone > 0; size -= gone)
        gone = TEMP_FAILURE_RETRY(splice(fd, NULL, nowhere, NULL, size, SPLICE_F_NONBLOCK));
}

struct buf *log_pipe_peek(const struct log_pipe *pipe, size_t offset, size_t size)
{
    buf_clear(&peeked);
    ssize_t got = tee(pipe->fd, scratch[1], MIN(offset + size, LOG_LINE_MAX), SPLICE_F_NONBLOCK);
    size_t copied = MAX(got, 0);
    discard(scratch[0], MIN(offset, copied));
    size = copied - MIN(offset, copied);
    char *room = buf_reserve(&peeked, size);
    got = size > 0 ? read(scratch[0], room, size) : 0;
    buf_commit(&peeked, MAX(got, 0));
    return &peeked;
}

void log_pipe_consume(const struct log_pipe *pipe, size_t size)
{
    discard(pipe->fd, size);
}

size_t log_pipe_capacity(struct log_pipe *pipe)
{
    if (pipe->capacity == 0) {
        pipe->capacity = fcntl(pipe->fd, F_GETPIPE_SZ);
        /* The last daemon may have grown it. */
        pipe->grown_by = pipe->capacity > USUAL_CAPACITY ? pipe->capacity - USUAL_CAPACITY : 0;
        growth += pipe->grown_by;
    }
    return pipe->capacity;
}

bool log_pipe_grow(struct log_pipe *pipe)
{
    int now = (int)log_pipe_capacity(pipe), more = 3 * now;
    if (now + more > scratch_capacity || growth + more > GROWTH_BUDGET ||
        fcntl(pipe->fd, F_SETPIPE_SZ, now + more) < 0)
        return false;
    pipe->capacity += more;
    pipe->grown_by += more;
    growth += more;
    return true;
}

void log_pipe_shrink(struct log_pipe *pipe)
{
    if (pipe->grown_by > 0)
        fcntl(pipe->fd, F_SETPIPE_SZ, pipe->capacity - pipe->grown_by);
    growth -= pipe->grown_by;
    pipe->capacity = pipe->grown_by = 0;
}
