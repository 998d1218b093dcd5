#include "cli/config/formats.h"

#include "cli/client/child.h"
#include "src/config/config_text.h"
#include "src/os/file.h"
#include "src/os/install.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXCHANGE_FD 3

/* A config may print, so the request and the reply travel in a file in memory. */
static bool run_node(int exchange, struct error *error)
{
    AUTO_FREE char *helper = install_helper("evaluate_config.cjs");
    const struct redirection streams[] = {{exchange, EXCHANGE_FD}, {STDERR_FILENO, STDOUT_FILENO}};
    pid_t pid = child_start((const char *[]){"node", helper, NULL}, streams, COUNT_OF(streams));
    if (pid < 0 && errno == ENOENT)
        return fail(error, "only Node can read this, and there is no node on PATH");
    if (pid < 0)
        return fail(error, "cannot run node: %s", strerror(errno));
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return true;
}

static json_t *ask_node(const json_t *request, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, request);
    off_t reply_start = (off_t)text.length;
    AUTO_CLOSE int exchange = memfd_create("config", MFD_CLOEXEC);
    if (exchange < 0 || !fd_write_all(exchange, text.data, text.length)) {
        fail(error, "cannot run node: %s", strerror(errno));
        return NULL;
    }
    lseek(exchange, 0, SEEK_SET);
    if (!run_node(exchange, error))
        return NULL;
    buf_clear(&text);
    lseek(exchange, reply_start, SEEK_SET);
    if (!fd_read_all(exchange, &text, CONFIG_SIZE_MAX))
        fail(error, "its result is over the limit of %zu MiB", CONFIG_SIZE_MAX >> 20);
    else if (text.length == 0)
        fail(error, "Node ended before the config was complete");
    else
        return json_read(text.data, text.length, error);
    return NULL;
}

json_t *javascript_read(const struct javascript *source, struct error *error)
{
    json_auto_t *request = json_object();
    json_put_str(request, "path", source->path);
    json_put_str(request, "expression", source->expression);
    json_put_bool(request, "emptyEnvironment", source->empty_environment);
    json_auto_t *reply = ask_node(request, error);
    const char *problem = reply ? json_get_str(reply, "error") : error->text;
    int line = (int)json_get_int(reply, "line", 0);
    if (!problem)
        return json_incref(reply);
    if (line > 0)
        fail(error, "%s:%d: %s", source->label, line, problem);
    else
        fail(error, "%s: %s", source->label, problem);
    return NULL;
}
