/* The commands that come before the server, gathered into one to run once. */
#include "src/launch/unwrap.h"

#include "src/base/text.h"
#include "src/launch/shell_word.h"

void unwrap_add_setup(struct unwrap *unwrap, const char *shell, const char *text)
{
    json_t *step = json_object();
    json_put_str(step, "shell", shell);
    json_put_str(step, "text", text);
    json_put_str(step, "folder", cmdline_folder(&unwrap->cmdline));
    json_put(step, "variables",
             unwrap->cmdline.variables ? json_copy(unwrap->cmdline.variables) : json_object());
    if (!unwrap->setup)
        unwrap->setup = json_array();
    json_array_append_new(unwrap->setup, step);
}

/* A step must not see what was set after it, such as the NODE_ENV in front of the server. */
static void restore_variables(struct buf *out, const struct cmdline *cmdline, const json_t *step)
{
    const char *name;
    json_t *final;
    json_object_foreach (cmdline->variables, name, final) {
        const char *value = json_get_str(json_object_get(step, "variables"), name);
        if (!value)
            value = json_get_str(cmdline->environment, name);
        AUTO_FREE char *assignment = xasprintf("%s=", name);
        if (text_equal(value, json_string_value(final)) || text_equal(name, "PWD") ||
            !shell_is_assignment(assignment))
            continue;
        if (value) {
            buf_printf(out, "export %s", assignment);
            shell_quote(out, value);
        } else {
            buf_printf(out, "unset %s", name);
        }
        buf_add_str(out, "; ");
    }
}

static void add_step(struct buf *out, const struct cmdline *cmdline, const json_t *step)
{
    const char *folder = json_get_str(step, "folder");
    if (!text_equal(folder, cmdline->config->cwd)) {
        buf_add_str(out, "cd ");
        shell_quote(out, folder);
        buf_add_str(out, " || exit; ");
    }
    restore_variables(out, cmdline, step);
    if (text_equal(json_get_str(step, "shell"), "bash")) {
        buf_add_str(out, "bash -c ");
        shell_quote(out, json_get_str(step, "text"));
    } else {
        buf_add_str(out, json_get_str(step, "text"));
    }
}

char *unwrap_setup_command(const struct unwrap *unwrap)
{
    size_t count = json_array_size(unwrap->setup);
    struct buf out = {0};
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            buf_add_str(&out, i > 0 ? " && ( " : "( ");
        add_step(&out, &unwrap->cmdline, json_array_get(unwrap->setup, i));
        if (count > 1)
            buf_add_str(&out, "\n)");
    }
    return count > 0 ? buf_take(&out) : NULL;
}
