#include "src/launch/node_channel.h"

#include "src/base/text.h"
#include "src/launch/interpreter.h"
#include "src/launch/tools.h"
#include "src/launch/unwrap.h"

#include <string.h>

static bool names_javascript(const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *word; (word = strsep(&rest, " \t\n\r\"'"));)
        if (*word && tool_is_javascript(word))
            return true;
    return false;
}

/* As in a start.sh that ends with `exec node app.js`. */
static bool script_ends_in_javascript(const char *path)
{
    struct file_head head;
    if (!file_head_read(&head, path))
        return false;
    const char *last = "";
    for (char *rest = head.text, *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " \t\r");
        last = *line && *line != '#' ? line : last;
    }
    return names_javascript(last);
}

static bool unwraps_to_javascript(const struct cmdline *cmdline)
{
    struct unwrap unwrap = {0};
    cmdline_copy(&unwrap.cmdline, cmdline);
    unwrap_all(&unwrap);
    bool arrived = unwrap.arrived;
    unwrap_free(&unwrap);
    return arrived;
}

bool node_channel_is_taken(const struct cmdline *cmdline, const struct launch *launch)
{
    const char *program = cmdline_word(cmdline, 0);
    bool shell = tool_is_shell(program), mentioned = false;
    if (tool_is_node(program) || tool_is_bun(program))
        return true;
    for (size_t i = 0; i < cmdline->words.count; i++)
        mentioned |= names_javascript(cmdline->words.items[i]);
    /* These two settings say that a wrapper which pm cannot see through leads to Node. */
    if (cmdline->config->wait_ready || cmdline->config->shutdown_with_message)
        return shell || mentioned;
    if (shell && !text_equal(program, launch->script))
        return script_ends_in_javascript(launch->script);
    return (shell || mentioned) && unwraps_to_javascript(cmdline);
}
