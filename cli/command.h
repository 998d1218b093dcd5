/*
 * A command describes itself with a `struct command` beside its handler, and has one line in
 * command_table.c. Dispatch, help, suggestions and completions all come from that.
 */
#pragma once

#include "src/base/json.h"

#include <limits.h>

#define ANY_NUMBER INT_MAX

struct flag {
    const char *name;
    char letter;
    /* NULL for a switch. "[X]" is optional, and takes the next word unless that is a flag. */
    const char *value;
    const char *help; /* NULL hides the flag */
};

/* What the shell offers for a command's arguments. */
enum completion {
    COMPLETE_NOTHING = 0,
    COMPLETE_APPS = 1,
    COMPLETE_FILES = 2,
    COMPLETE_COMMANDS = 4,
};

struct invocation;

struct command {
    const char *name;
    const char *aliases; /* separated by spaces */
    const char *usage;   /* the arguments, such as "TARGET..." */
    const char *summary; /* NULL hides the command */
    /* Returns the exit code. */
    int (*run)(struct invocation *call);
    const struct flag *flags; /* ends with {0} */
    int min_args;
    int max_args;
    unsigned completes;
    bool app_flags;  /* takes the option table's flags, and the app's arguments after "--" */
    bool many_hosts; /* takes --host more than once */
    bool local_only; /* refuses --host */
    bool keeps_root; /* root stays root in another user's home: see act_as_home_owner() */
};

/* One parsed command line. */
struct invocation {
    const struct command *command;
    char **argv; /* as typed */
    struct strlist args;
    json_t *flags;    /* read with the functions below */
    json_t *settings; /* app flags by key, as a config file would give them */
    struct strlist hosts;
    bool json;
};

bool flag_given(const struct invocation *call, const char *name);
/* The last value given, or NULL. An optional value that was left out is "". */
const char *flag_text(const struct invocation *call, const char *name);
/* Every value given, as an array of strings, or NULL. */
const json_t *flag_values(const struct invocation *call, const char *name);
/* Leaves `value` alone if the flag is absent. Prints the error and returns false if it is bad. */
bool flag_int(const struct invocation *call, const char *name, int64_t least, int64_t *value);
