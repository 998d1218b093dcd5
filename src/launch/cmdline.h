/* A command as it is being worked out: its words, and where and with what it would run. */
#pragma once

#include "src/config/app_config.h"

#define PACKAGE_PROGRAMS "node_modules/.bin"

struct cmdline {
    const struct app_config *config;
    const json_t *environment;
    json_t *variables; /* laid over `environment`; NULL until one is set */
    char *folder;      /* NULL while it is the app's `cwd` */
    struct strlist words;
};

#define AUTO_CMDLINE __attribute__((cleanup(cmdline_free)))

void cmdline_copy(struct cmdline *copy, const struct cmdline *cmdline);
void cmdline_free(struct cmdline *cmdline);

const char *cmdline_get(const struct cmdline *cmdline, const char *name);
void cmdline_set(struct cmdline *cmdline, const char *name, const char *value);
/* Takes NAME=value. */
void cmdline_assign(struct cmdline *cmdline, const char *assignment);
/* Never NULL. */
const char *cmdline_search_path(const struct cmdline *cmdline);

const char *cmdline_folder(const struct cmdline *cmdline);
void cmdline_enter(struct cmdline *cmdline, const char *folder);
/* Allocated, and absolute. */
char *cmdline_path(const struct cmdline *cmdline, const char *path);
bool cmdline_has_file(const struct cmdline *cmdline, const char *path);
/* The executable that `name` stands for: a path, or on PATH, or in node_modules/.bin; or NULL. */
char *cmdline_find(const struct cmdline *cmdline, const char *name);

/* "" past the last one. */
const char *cmdline_word(const struct cmdline *cmdline, size_t index);
void cmdline_insert(struct cmdline *cmdline, size_t index, const char *word);
void cmdline_remove(struct cmdline *cmdline, size_t index, size_t count);
void cmdline_replace(struct cmdline *cmdline, size_t index, const char *word);
/* Takes an array of strings, or NULL. */
void cmdline_insert_all(struct cmdline *cmdline, size_t index, const json_t *words);

/* shell_expand() with these variables. Those that differ among the instances are not known. */
bool cmdline_expand(const struct cmdline *cmdline, const char *word, bool assignment,
                    struct strlist *fields);
