/* From the words of a command line to an invocation. */
#pragma once

#include "cli/command.h"

/*
 * The index of the word that names the command, or 0. Flags may come before it; those that take a
 * value are known from the commands' table.
 */
int arguments_find_command(int argc, char **argv);
/*
 * Reads the words for `command`, less the one at `skip`. With --help or --version the number of
 * arguments does not matter. Free the invocation even after a failure.
 */
bool arguments_parse(struct invocation *call, const struct command *command, int argc, char **argv,
                     int skip, struct error *error);
void arguments_free(struct invocation *call);
