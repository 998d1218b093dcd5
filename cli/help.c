#include "cli/help.h"

#include "cli/command_table.h"
#include "cli/flag_set.h"
#include "cli/output/output.h"

#include <ctype.h>
#include <string.h>

#define PAGE_WIDTH 80
#define COMMAND_COLUMN 18
#define FLAG_COLUMN 32

/* A term, then its text from `column` on, wrapped. */
static void add_entry(struct buf *out, const char *term, size_t column, const char *text)
{
    buf_printf(out, "  %s", term);
    size_t at = 2 + strlen(term);
    for (bool first = true; *text; first = false) {
        size_t length = strcspn(text, " ");
        if (first ? at + 2 > column : at + 1 + length > PAGE_WIDTH) {
            buf_add_char(out, '\n');
            at = 0;
        }
        size_t gap = at < column ? column - at : 1;
        buf_printf(out, "%*s%.*s", (int)gap, "", (int)length, text);
        at += gap + length;
        text += length + (text[length] == ' ');
    }
    buf_add_char(out, '\n');
}

static void add_flag(struct buf *out, const struct known_flag *known)
{
    const struct flag *flag = &known->flag;
    AUTO_BUF struct buf term = {0}, text = {0};
    if (flag->letter)
        buf_printf(&term, "-%c, ", flag->letter);
    buf_printf(&term, "%s--%s", flag->letter ? "" : "    ", flag->name);
    bool bracketed = known->app && known->takes == FLAG_VALUE_OPTIONAL;
    if (flag->value)
        buf_printf(&term, " %s%s%s", bracketed ? "[" : "", flag->value, bracketed ? "]" : "");
    buf_printf(&text, "%c%s", toupper((unsigned char)*flag->help), flag->help + 1);
    if (known->app && flag->value && known->app->option->fallback)
        buf_printf(&text, " (%s)", known->app->option->fallback);
    add_entry(out, term.data, FLAG_COLUMN, text.data);
}

static void add_command_help(struct buf *out, const struct command *command)
{
    static const char *const titles[] = {
        [FLAG_OF_COMMAND] = "Flags",
        [FLAG_OF_APP] = "The app's settings (see 'man pm.ini')",
        [FLAG_COMMON] = "Common flags",
    };
    buf_printf(out, "Usage: pm %s [FLAGS]%s%s%s\n", command->name, command->usage ? " " : "",
               command->usage ? command->usage : "", command->app_flags ? " [-- ARGS]" : "");
    if (command->summary)
        buf_printf(out, "%s.\n", command->summary);
    if (command->aliases)
        buf_printf(out, "Also: %s\n", command->aliases);
    if (command->usage && strstr(command->usage, "TARGET"))
        buf_add_str(out, "\nA TARGET is a name, id, namespace, script, /regex/ or 'all'.\n");
    AUTO_FLAG_SET struct flag_set flags = flag_set_of(command);
    const char *title = NULL;
    for (size_t i = 0; i < flags.count; i++) {
        if (!flags.items[i].flag.help)
            continue;
        if (title != titles[flags.items[i].origin]) {
            title = titles[flags.items[i].origin];
            buf_printf(out, "\n%s:\n", title);
        }
        add_flag(out, &flags.items[i]);
    }
}

static void add_overview(struct buf *out)
{
    buf_add_str(out, "Usage: pm COMMAND [FLAGS] [ARGUMENTS]\n");
    for (const struct command_group *group = command_groups; group->title; group++) {
        buf_printf(out, "\n%s:\n", group->title);
        for (const struct command *const *command = group->commands; *command; command++)
            if ((*command)->summary)
                add_entry(out, (*command)->name, COMMAND_COLUMN, (*command)->summary);
    }
    buf_add_str(out, "\n'pm COMMAND --help' lists a command's flags, and 'man pm' has the rest.\n");
}

static json_t *command_as_json(const struct command *command)
{
    json_t *object = json_object(), *flags = json_array();
    AUTO_STRLIST struct strlist names = {0};
    command_names(command, &names);
    json_put(object, "names", json_from_strlist(&names));
    json_put_str(object, "usage", command->usage);
    json_put_str(object, "summary", command->summary);
    json_put(object, "flags", flags);
    AUTO_FLAG_SET struct flag_set set = flag_set_of(command);
    for (size_t i = 0; i < set.count; i++) {
        const struct flag *flag = &set.items[i].flag;
        if (!flag->help)
            continue;
        json_t *entry = json_object();
        json_put_str(entry, "name", flag->name);
        json_put_str(entry, "letter", flag->letter ? (char[]){flag->letter, '\0'} : NULL);
        json_put_str(entry, "value", flag->value);
        json_put_str(entry, "key", set.items[i].app ? set.items[i].app->option->key : NULL);
        json_put_str(entry, "help", flag->help);
        json_array_append_new(flags, entry);
    }
    return object;
}

static json_t *overview_as_json(void)
{
    json_t *commands = json_array();
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (command->summary)
            json_array_append_new(commands, command_as_json(command));
    return commands;
}

int help_print(const struct command *command, bool json)
{
    if (json) {
        json_auto_t *help = command ? command_as_json(command) : overview_as_json();
        output_json(help);
        return EXIT_DONE;
    }
    AUTO_BUF struct buf text = {0};
    if (command)
        add_command_help(&text, command);
    else
        add_overview(&text);
    output_data(&text);
    return EXIT_DONE;
}

static int run_help(struct invocation *call)
{
    const struct command *command = call->args.count ? command_find(call->args.items[0]) : NULL;
    struct error error;
    if (call->args.count > 0 && !command) {
        command_explain_unknown(call->args.items[0], &error);
        return output_misuse("%s", error.text);
    }
    return help_print(command, call->json);
}

const struct command help_command = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "List the commands, or show one's flags",
    .run = run_help,
    .max_args = 1,
    .completes = COMPLETE_COMMANDS,
    .local_only = true,
    .keeps_root = true,
};

static int run_version(struct invocation *call)
{
    json_auto_t *version = json_object();
    json_put_str(version, "version", PACKAGE_VERSION);
    if (call->json)
        output_json(version);
    else
        output_line("%s", PACKAGE_VERSION);
    return EXIT_DONE;
}

const struct command version_command = {
    .name = "version",
    .summary = "Print pm's version (also -v)",
    .run = run_version,
    .local_only = true,
    .keeps_root = true,
};
