/* One word of a shell command: what the shell makes of it, and how to write one. */
#pragma once

#include "src/base/buf.h"
#include "src/base/strlist.h"

/* Gives the value, "" and `*set` false for an unset variable, or NULL if it cannot be known. */
typedef const char *shell_lookup(const void *context, const char *name, bool *set);

bool shell_is_assignment(const char *word);

/*
 * Removes quotes and expands ~, $NAME, ${NAME} and ${NAME:-default}, and adds the fields that
 * result; an assignment is always one field. False if it takes a real shell, as a pattern or a
 * command substitution does.
 */
bool shell_expand(const char *word, bool assignment, shell_lookup *lookup, const void *context,
                  struct strlist *fields);

/* Appends `text` as one word. */
void shell_quote(struct buf *out, const char *text);
