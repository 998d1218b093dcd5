/* The commands that come before the server, gathered into one to run once. */
#include "src/launch/trail.h"

#include "src/base/text.h"
#include "src/launch/shell_word.h"

void trail_add_setup(struct trail *trail, const char *shell, const char *text)
{
    json_t *step = json_object();
    json_put_str(step, "shell", shell);
    json_put_str(step, "text", text);
    json_put_str(step, "folder", draft_folder(&trail->draft));
    json_put(step, "variables",
             trail->draft.variables ? json_copy(trail->draft.variables) : json_object());
    if (!trail->setup)
        trail->setup = json_array();
    json_array_append_new(trail->setup, step);
}

/* A step must not see what was set after it, such as the NODE_ENV in front of the server. */
static void restore_variables(struct buf *out, const struct draft *draft, const json_t *step)
{
    const char *name;
    json_t *final;
    json_object_foreach (draft->variables, name, final) {
        const char *value = json_get_str(json_object_get(step, "variables"), name);
        if (!value)
            value = json_get_str(draft->environment, name);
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

static void add_step(struct buf *out, const struct draft *draft, const json_t *step)
{
    const char *folder = json_get_str(step, "folder");
    if (!text_equal(folder, draft->config->cwd)) {
        buf_add_str(out, "cd ");
        shell_quote(out, folder);
        buf_add_str(out, " || exit; ");
    }
    restore_variables(out, draft, step);
    if (text_equal(json_get_str(step, "shell"), "bash")) {
        buf_add_str(out, "bash -c ");
        shell_quote(out, json_get_str(step, "text"));
    } else {
        buf_add_str(out, json_get_str(step, "text"));
    }
}

char *trail_setup_command(const struct trail *trail)
{
    size_t count = json_array_size(trail->setup);
    struct buf out = {0};
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            buf_add_str(&out, i > 0 ? " && ( " : "( ");
        add_step(&out, &trail->draft, json_array_get(trail->setup, i));
        if (count > 1)
            buf_add_str(&out, "\n)");
    }
    return count > 0 ? buf_take(&out) : NULL;
}
