/*
 * `pm complete -- pm WORD...` serves the shells' completion scripts. The last word is the one being
 * typed. The first line of output is "files" if file names fit there too, or else "words"; each
 * further line is a candidate, and perhaps a tab and what it means.
 */
#include "cli/arguments.h"
#include "cli/client/client.h"
#include "cli/command_table.h"
#include "cli/flag_set.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "src/base/text.h"

#include <stdlib.h>
#include <string.h>

struct offers {
    const char *typed;
    json_t *meanings; /* by candidate */
    bool files;
};

static void offer(struct offers *offers, const char *candidate, const char *meaning)
{
    AUTO_BUF struct buf shown = {0};
    terminal_add_str(&shown, candidate);
    if (text_equal(buf_str(&shown), candidate) && text_starts_with(candidate, offers->typed))
        json_put_str(offers->meanings, candidate, meaning);
}

static void offer_commands(struct offers *offers)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        offer(offers, command->name, command->summary);
}

static void offer_flags(struct offers *offers, const struct flag_set *flags)
{
    for (size_t i = 0; i < flags->count; i++) {
        AUTO_FREE char *word = xasprintf("--%s", flags->items[i].flag.name);
        offer(offers, word, flags->items[i].flag.help);
    }
}

/* A value's name in the help is either its choices, "a|b", or says whether it is a path. */
static void offer_values(struct offers *offers, const char *value)
{
    offers->files = strstr(value, "PATH") || strstr(value, "FILE") || strstr(value, "FOLDER");
    AUTO_FREE char *choices = xstrdup(strchr(value, '|') ? value : "");
    for (char *rest = choices, *choice; (choice = strsep(&rest, "|"));)
        if (*choice >= 'a' && *choice <= 'z')
            offer(offers, choice, "");
}

/* Pressing Tab starts no daemon, and does not wait long for one. */
static void offer_apps(struct offers *offers)
{
    setenv("PM_TIMEOUT", "1", true);
    AUTO_REPLY struct reply reply = {0};
    struct client *client = client_open(&(struct client_options){0}, &reply);
    if (client && client_call(client, "list", json_pack("{s:b}", "usage", false), &reply)) {
        for (size_t i = 0; i < json_array_size(reply.result); i++) {
            const json_t *instance = json_array_get(reply.result, i);
            offer(offers, json_get_str(instance, "name"), json_get_str(instance, "status"));
            if (!text_equal(json_get_str(instance, "namespace"), "default"))
                offer(offers, json_get_str(instance, "namespace"), "namespace");
            offer(offers, "all", "every app");
        }
    }
    client_close(client);
}

static void offer_for_command(struct offers *offers, const struct command *command,
                              const struct strlist *before)
{
    AUTO_FLAG_SET struct flag_set flags = flag_set_of(command);
    const struct known_flag *flag = flag_set_find_word(&flags, before->items[before->count - 1]);
    if (strlist_contains(before, "--")) {
        offers->files = true;
    } else if (flag && flag->takes == FLAG_VALUE_REQUIRED) {
        offer_values(offers, flag->flag.value);
    } else if (*offers->typed == '-') {
        offer_flags(offers, &flags);
    } else {
        offers->files = command->completes & COMPLETE_FILES;
        if (command->completes & COMPLETE_COMMANDS)
            offer_commands(offers);
        if (command->completes & COMPLETE_APPS && !strlist_contains(before, "--host"))
            offer_apps(offers);
    }
}

static int run_complete(struct invocation *call)
{
    const struct strlist before = {.items = call->args.items, .count = call->args.count - 1};
    struct offers offers = {.typed = call->args.items[before.count], .meanings = json_object()};
    int at = arguments_find_command((int)before.count, before.items);
    const struct command *command = at > 0 ? command_find(before.items[at]) : NULL;
    if (command)
        offer_for_command(&offers, command, &before);
    else if (at == 0)
        offer_commands(&offers);

    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, offers.files ? "files\n" : "words\n");
    const char *candidate;
    json_t *meaning;
    json_object_foreach (offers.meanings, candidate, meaning)
        buf_printf(&text, "%s\t%s\n", candidate, json_string_value(meaning));
    output_data(&text);
    json_decref(offers.meanings);
    return EXIT_DONE;
}

const struct command complete_command = {
    .name = "complete",
    .usage = "-- pm WORD...",
    .run = run_complete,
    .min_args = 2,
    .max_args = ANY_NUMBER,
    .local_only = true,
};
