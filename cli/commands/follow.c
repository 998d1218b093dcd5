#include "cli/commands/follow.h"

#include "cli/commands/program.h"
#include "cli/output/format.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/os/install.h"

int follow_logs(const struct invocation *call, const json_t *instances, bool raw)
{
    AUTO_STRLIST struct strlist argv = {0};
    strlist_add_owned(&argv, install_program("pm"));
    strlist_add(&argv, "logs");
    if (raw) {
        strlist_add(&argv, "--raw");
        strlist_add(&argv, "--lines=0");
    }
    if (call->json)
        strlist_add(&argv, "--json");
    if (session_host(call))
        strlist_add_owned(&argv, xasprintf("--host=%s", session_host(call)));
    for (size_t i = 0; i < json_array_size(instances); i++)
        strlist_add(&argv, format_int(json_get_int(json_array_get(instances, i), "id", 0)).text);
    return program_exec(&argv);
}
