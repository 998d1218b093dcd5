#include "cli/commands/runtime.h"

#include "cli/commands/program.h"
#include "cli/commands/targets.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/install.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A descriptor that the daemon inherits: it needs no writable folder. */
static int hold_in_memory(const json_t *params)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, params);
    int fd = memfd_create("pm-runtime", 0);
    if (fd >= 0 && (!fd_write_all(fd, text.data, text.length) || lseek(fd, 0, SEEK_SET) != 0))
        fd_close(&fd);
    return fd;
}

int runtime_exec(const struct invocation *call)
{
    if (session_host(call))
        return output_misuse("--no-daemon runs the apps here, so it cannot go with --host");
    if (call->json)
        json_put_str(call->settings, "log_type", "json");
    AUTO_TARGETS struct targets targets = {.apps = json_array()};
    int code = targets_read(&targets, call, false);
    if (code != EXIT_DONE)
        return code;
    for (size_t i = 0; i < targets.words.count; i++)
        json_array_append_new(targets.apps, targets_script_app(call, targets.words.items[i]));
    json_auto_t *params = targets_app_params(call, targets.apps, NULL);
    int fd = hold_in_memory(params);
    if (fd < 0)
        return output_error("cannot pass the apps to the daemon: %s", strerror(errno));

    AUTO_STRLIST struct strlist argv = {0};
    strlist_add_owned(&argv, install_program("pmd"));
    strlist_add(&argv, "--runtime");
    strlist_add_owned(&argv, xasprintf("%d", fd));
    if (flag_given(call, "no-auto-exit"))
        strlist_add(&argv, "--no-auto-exit");
    return program_exec(&argv);
}

static int run_runtime(struct invocation *call)
{
    struct invocation rest = *call;
    if (rest.args.count > 0 && text_equal(rest.args.items[0], "start")) {
        rest.args.items++;
        rest.args.count--;
    }
    return runtime_exec(&rest);
}

static const struct flag flags[] = {
    ENV_FLAG,
    ONLY_FLAG,
    {"no-auto-exit", 0, NULL, "Stay even when no app is left running"},
    IDLE_FLAG("raw", 0),
    IDLE_FLAG("format", 0),
    IDLE_FLAG("formatted", 0),
    IDLE_FLAG("no-daemon", 0),
    IDLE_FLAG("auto-exit", 0),
    IDLE_FLAG("update-env", 'a'),
    {0},
};

const struct command runtime_command = {
    .name = "runtime",
    .usage = "[SCRIPT | 'COMMAND' | FILE]...",
    .summary = "Run apps in the foreground, as a container's first process",
    .run = run_runtime,
    .flags = flags,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_FILES,
    .app_flags = true,
    .local_only = true,
};
