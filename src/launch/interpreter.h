/* Which program runs a file. */
#pragma once

#include "src/launch/cmdline.h"

/* The first bytes of a file: enough for its shebang, and for the whole of a package's shim. */
struct file_head {
    char text[16 * 1024];
    size_t length;
};

/* False, with the cause in errno, unless `path` is a regular file. */
bool file_head_read(struct file_head *head, const char *path);

/*
 * The first word is the absolute path of the file that `head` is from. Puts its interpreter in
 * front, if it needs one: `chosen`, or else by its shebang, or else by its extension. `flags` go
 * between the two. Sets `*name` to the interpreter's name, allocated, or to "none".
 */
bool interpreter_prepend(struct cmdline *cmdline, const struct file_head *head, const char *chosen,
                         const json_t *flags, char **name, struct error *error);
/* The first choice for a file's extension, whatever is installed here; or NULL. */
const char *interpreter_usual(const char *path);
