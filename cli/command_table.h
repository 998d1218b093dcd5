#pragma once

#include "cli/command.h"

struct command_group {
    const char *title;
    const struct command *const *commands; /* ends with NULL */
};

/* In the order of the help. Ends with {0}. */
extern const struct command_group command_groups[];

/* Every command in turn, then NULL. */
const struct command *command_at(size_t index);
/* By name or alias. */
const struct command *command_find(const char *word);
/* Adds the name, then the aliases. */
void command_names(const struct command *command, struct strlist *names);
/* What to tell someone who typed a word that is no command. Returns false. */
bool command_explain_unknown(const char *word, struct error *error);
