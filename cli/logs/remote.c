#include "cli/logs/remote.h"

#include "cli/client/transport.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/session.h"
#include "src/os/file.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The arguments travel as JSON on stdin, so that the far shell sees none of them. */
int logs_run_remotely(const struct invocation *call)
{
    json_auto_t *request = json_object();
    json_put(request, "args", json_from_strlist(&call->args));
    json_put(request, "flags", json_incref(call->flags));
    json_put_bool(request, "json", call->json);
    json_put_bool(request, "silent", output_is_silent());
    json_put_bool(request, "terminal", isatty(STDOUT_FILENO));
    json_put_bool(request, "colour", terminal_wants_colour(STDOUT_FILENO));
    AUTO_BUF struct buf text = {0};
    json_write(&text, request);

    AUTO_STRLIST struct strlist argv = {0};
    transport_ssh_command(&argv, session_host(call), "logs --" LOGS_REMOTE_FLAG);
    AUTO_CLOSE int input = memfd_create("request", MFD_CLOEXEC);
    if (input >= 0 && fd_write_all(input, text.data, text.length) &&
        lseek(input, 0, SEEK_SET) == 0 && dup2(input, STDIN_FILENO) >= 0)
        execvp(argv.items[0], argv.items);
    return output_error("cannot run ssh: %s", strerror(errno));
}

bool logs_read_remote_call(struct invocation *call, bool *to_terminal, bool *colour)
{
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    json_auto_t *request = fd_read_all(STDIN_FILENO, &text, PROTOCOL_MAX_REQUEST)
                               ? json_read(buf_str(&text), text.length, &ignored)
                               : NULL;
    if (json_object_update(call->flags, json_object_get(request, "flags")) != 0)
        return false;
    const json_t *args = json_object_get(request, "args");
    for (size_t i = 0; i < json_array_size(args); i++)
        strlist_add(&call->args, json_string_value(json_array_get(args, i)) ?: "");
    call->json = json_get_bool(request, "json", false);
    output_set_json(call->json);
    output_set_silent(json_get_bool(request, "silent", false));
    *to_terminal = json_get_bool(request, "terminal", false);
    *colour = json_get_bool(request, "colour", false);
    return true;
}
