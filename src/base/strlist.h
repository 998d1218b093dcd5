/* A list of owned strings. Zeroed is empty; once anything is added, `items` ends in NULL. */
#pragma once

#include "src/base/alloc.h"

#include <stdbool.h>

struct strlist {
    char **items;
    size_t count;
    size_t capacity;
};

#define AUTO_STRLIST __attribute__((cleanup(strlist_free)))

void strlist_add(struct strlist *list, const char *text);
void strlist_add_owned(struct strlist *list, char *text);
bool strlist_contains(const struct strlist *list, const char *text);
void strlist_free(struct strlist *list);
