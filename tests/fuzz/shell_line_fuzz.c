/* Any text splits within its bounds, and comes back whole from being quoted. */
#include "src/base/text.h"
#include "src/launch/shell_line.h"
#include "src/launch/shell_word.h"

#include <assert.h>
#include <string.h>

static const char *look_up(const void *value, const char *name, bool *set)
{
    *set = *name != 'U';
    return *set ? value : "";
}

static void check_split(const char *text)
{
    AUTO_SHELL_LINE struct shell_line line;
    shell_line_split(&line, text);
    assert(line.compound || line.count > 0);
    size_t length = strlen(text);
    for (size_t i = 0; i < line.count; i++) {
        const struct shell_command *command = &line.commands[i];
        assert(command->name_at < command->end && command->end <= length);
        for (size_t j = 0; j < command->words.count; j++) {
            AUTO_STRLIST struct strlist fields = {0};
            bool assignment = j < command->assignments;
            if (shell_expand(command->words.items[j], assignment, look_up, "a b", &fields))
                assert(!assignment || (fields.count == 1 && strchr(fields.items[0], '=')));
        }
    }
}

static void check_quoting(const char *text)
{
    AUTO_BUF struct buf quoted = {0};
    buf_add_str(&quoted, "echo ");
    shell_quote(&quoted, text);
    AUTO_SHELL_LINE struct shell_line line;
    shell_line_split(&line, quoted.data);
    assert(!line.compound && line.count == 1 && line.commands->words.count == 2);
    AUTO_STRLIST struct strlist fields = {0};
    shell_expand(line.commands->words.items[1], false, look_up, "", &fields);
    assert(fields.count == 1 && text_equal(fields.items[0], text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    check_split(text);
    check_quoting(text);
    return 0;
}
