/* A command as it is being worked out: its words, and where and with what it would run. */
#pragma once

#include "src/config/app_config.h"

#define PACKAGE_PROGRAMS "node_modules/.bin"

struct draft {
    const struct app_config *config;
    const json_t *environment;
    json_t *variables; /* laid over `environment`; NULL until one is set */
    char *folder;      /* NULL while it is the app's `cwd` */
    struct strlist words;
};

#define AUTO_DRAFT __attribute__((cleanup(draft_free)))

void draft_copy(struct draft *copy, const struct draft *draft);
void draft_free(struct draft *draft);

const char *draft_get(const struct draft *draft, const char *name);
void draft_set(struct draft *draft, const char *name, const char *value);
/* Takes NAME=value. */
void draft_assign(struct draft *draft, const char *assignment);
/* Never NULL. */
const char *draft_search_path(const struct draft *draft);

const char *draft_folder(const struct draft *draft);
void draft_enter(struct draft *draft, const char *folder);
/* Allocated, and absolute. */
char *draft_path(const struct draft *draft, const char *path);
bool draft_has_file(const struct draft *draft, const char *path);
/* The executable that `name` stands for: a path, or on PATH, or in node_modules/.bin; or NULL. */
char *draft_find(const struct draft *draft, const char *name);

/* "" past the last one. */
const char *draft_word(const struct draft *draft, size_t index);
void draft_insert(struct draft *draft, size_t index, const char *word);
void draft_remove(struct draft *draft, size_t index, size_t count);
void draft_replace(struct draft *draft, size_t index, const char *word);
/* Takes an array of strings, or NULL. */
void draft_insert_all(struct draft *draft, size_t index, const json_t *words);

/* shell_expand() with these variables. Those that differ among the instances are not known. */
bool draft_expand(const struct draft *draft, const char *word, bool assignment,
                  struct strlist *fields);
