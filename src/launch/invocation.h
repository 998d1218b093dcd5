/* A command as it is being worked out: its words, and where and with what it would run. */
#pragma once

#include "src/config/app_config.h"

#define PACKAGE_PROGRAMS "node_modules/.bin"

struct invocation {
    const struct app_config *config;
    const json_t *environment;
    json_t *variables; /* laid over `environment`; NULL until one is set */
    char *folder;      /* NULL while it is the app's `cwd` */
    struct strlist words;
};

#define AUTO_INVOCATION __attribute__((cleanup(invocation_free)))

void invocation_copy(struct invocation *copy, const struct invocation *call);
void invocation_free(struct invocation *call);

const char *invocation_get(const struct invocation *call, const char *name);
void invocation_set(struct invocation *call, const char *name, const char *value);
/* Takes NAME=value. */
void invocation_assign(struct invocation *call, const char *assignment);
/* Never NULL. */
const char *invocation_search_path(const struct invocation *call);

const char *invocation_folder(const struct invocation *call);
void invocation_enter(struct invocation *call, const char *folder);
/* Allocated, and absolute. */
char *invocation_path(const struct invocation *call, const char *path);
bool invocation_has_file(const struct invocation *call, const char *path);
/* The executable that `name` stands for: a path, or on PATH, or in node_modules/.bin; or NULL. */
char *invocation_find(const struct invocation *call, const char *name);

/* "" past the last one. */
const char *invocation_word(const struct invocation *call, size_t index);
void invocation_insert(struct invocation *call, size_t index, const char *word);
void invocation_remove(struct invocation *call, size_t index, size_t count);
void invocation_replace(struct invocation *call, size_t index, const char *word);
/* Takes an array of strings, or NULL. */
void invocation_insert_all(struct invocation *call, size_t index, const json_t *words);

/* shell_expand() with these variables. Those that differ among the instances are not known. */
bool invocation_expand(const struct invocation *call, const char *word, bool assignment,
                       struct strlist *fields);
