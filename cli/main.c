#include "cli/arguments.h"
#include "cli/client/home_owner.h"
#include "cli/command_table.h"
#include "cli/help.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/pm2_names.h"
#include "cli/session.h"
#include "src/base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Whoever started pm may have closed a standard stream, or ignored SIGCHLD. */
static void settle_inheritance(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    signal(SIGCHLD, SIG_DFL);
}

static bool is_silent(const struct invocation *call)
{
    const char *asked = pm2_names_variable("PM2_SILENT");
    return flag_given(call, "silent") || (asked && !text_equal(asked, "false"));
}

static int dispatch(struct invocation *call, bool named)
{
    const struct command *command = call->command;
    output_set_silent(is_silent(call));
    if (flag_given(call, "no-color"))
        terminal_refuse_colour();
    if (flag_given(call, "version"))
        return command_find("version")->run(call);
    if (flag_given(call, "help"))
        return help_print(named ? command : NULL, call->json);
    if (!named) {
        help_print(NULL, call->json);
        return EXIT_MISUSE;
    }
    struct error error;
    if (!command->keeps_root && !session_host(call) && !act_as_home_owner(&error))
        return output_error("%s", error.text);
    return command->run(call);
}

static int run(int argc, char **argv)
{
    const char *name = pm2_names_command();
    int name_at = name ? 0 : arguments_find_command(argc, argv);
    if (name_at > 0)
        name = argv[name_at];
    const struct command *command = command_find(name ? name : "help");
    struct error error;
    if (!command) {
        command_explain_unknown(name, &error);
        return output_misuse("%s", error.text);
    }
    struct invocation call;
    bool parsed = arguments_parse(&call, command, argc, argv, name_at, &error);
    output_set_json(call.json);
    int code = parsed ? dispatch(&call, name != NULL) : output_misuse("%s", error.text);
    session_close();
    arguments_free(&call);
    return code;
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_MISUSE;
    settle_inheritance();
    pm2_names_adopt(argv[0]);
    return output_finish(run(argc, argv));
}
