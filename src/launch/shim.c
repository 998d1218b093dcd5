#include "src/launch/shim.h"

#include "src/base/text.h"
#include "src/launch/shell_line.h"
#include "src/launch/shell_word.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>

/* Every version's shims have this test, and a start script of the user's own has no cause to. */
#define SIGNATURE "[ -x \"$basedir/node\" ]"

static const char *look_up(const void *folder, const char *name, bool *set)
{
    *set = true;
    return text_starts_with(name, "basedir") ? folder : NULL;
}

/* The words of the line at `start`, up to a "$@". */
static bool expand_line(const char *start, const char *folder, struct strlist *words)
{
    if (!start)
        return false;
    AUTO_FREE char *text = xstrndup(start, strcspn(start, "\r\n"));
    AUTO_SHELL_LINE struct shell_line line;
    shell_line_split(&line, text);
    if (line.compound)
        return false;
    for (char **word = line.commands->words.items; *word && !text_equal(*word, "\"$@\""); word++)
        if (!shell_expand(*word, false, look_up, folder, words))
            return false;
    return true;
}

static void add_module_path(struct cmdline *cmdline, const char *text, const char *folder)
{
    AUTO_STRLIST struct strlist words = {0};
    if (!expand_line(strstr(text, "export NODE_PATH="), folder, &words) || words.count != 2)
        return;
    const char *inherited = cmdline_get(cmdline, "NODE_PATH");
    AUTO_FREE char *assignment =
        xasprintf("%s%s%s", words.items[1], inherited ? ":" : "", inherited ? inherited : "");
    cmdline_assign(cmdline, assignment);
}

bool shim_replace(struct cmdline *cmdline, const char *text)
{
    AUTO_FREE char *path = text_starts_with(text, "#!/bin/sh") && strstr(text, SIGNATURE)
                               ? realpath(cmdline_word(cmdline, 0), NULL)
                               : NULL;
    if (!path)
        return false;
    AUTO_FREE char *folder = path_parent(path);
    /* The earlier branches are for other systems. */
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, "exec node ")); at++)
        last = at;
    AUTO_STRLIST struct strlist words = {0};
    if (!expand_line(last, folder, &words) || words.count < 3)
        return false;
    cmdline_remove(cmdline, 0, 1);
    for (size_t i = 2; i < words.count; i++)
        cmdline_insert(cmdline, i - 2, words.items[i]);
    add_module_path(cmdline, text, folder);
    return true;
}
