/* Every flag that one command takes: its own, the common ones, and the option table's. */
#pragma once

#include "cli/command.h"
#include "src/config/flags.h"

enum flag_origin {
    FLAG_OF_COMMAND,
    FLAG_OF_APP,
    FLAG_COMMON,
};

struct known_flag {
    struct flag flag; /* for an app flag, `value` has no brackets */
    enum flag_value takes;
    enum flag_origin origin;
    const struct app_flag *app;
};

struct flag_set {
    struct known_flag *items;
    size_t count;
};

#define AUTO_FLAG_SET __attribute__((cleanup(flag_set_free)))

/* Of two flags with one name or letter, the first counts. */
struct flag_set flag_set_of(const struct command *command);
void flag_set_free(struct flag_set *set);

/* By the first `length` bytes of `name`, or NULL. */
const struct known_flag *flag_set_find(const struct flag_set *set, const char *name, size_t length);
const struct known_flag *flag_set_find_letter(const struct flag_set *set, int letter);
/* For a word that is exactly "--name" or "-x". */
const struct known_flag *flag_set_find_word(const struct flag_set *set, const char *word);
