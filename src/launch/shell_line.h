/* Splits a shell command line into its commands, far enough to tell what the last one is. */
#pragma once

#include "src/base/strlist.h"

enum shell_joint {
    SHELL_THEN, /* `;`, a new line, or the start */
    SHELL_AND,
    SHELL_OR,
    SHELL_PIPE,
    SHELL_BACKGROUND,
};

struct shell_command {
    enum shell_joint joint; /* to the command before */
    struct strlist words;   /* as written, with their quotes; never empty */
    size_t assignments;     /* how many of the words are a leading NAME=value */
    bool redirected;
    size_t name_at; /* offsets in the line: past the assignments, and past the last word */
    size_t end;
};

struct shell_line {
    struct shell_command *commands;
    size_t count;
    bool background; /* it has a `&` */
    bool compound;   /* it has a loop, a here-document, a syntax error...: trust nothing else */
};

#define AUTO_SHELL_LINE __attribute__((cleanup(shell_line_free)))

void shell_line_split(struct shell_line *line, const char *text);
void shell_line_free(struct shell_line *line);
/* The first word after the assignments, or NULL. */
const char *shell_command_name(const struct shell_command *command);
