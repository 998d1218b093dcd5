/* A growing array of ints. Zeroed is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct intlist {
    int *items;
    size_t count;
    size_t capacity;
};

#define AUTO_INTLIST __attribute__((cleanup(intlist_free)))

void intlist_add(struct intlist *list, int value);
/* Sorts, and drops repeats. */
void intlist_sort(struct intlist *list);
/* For a sorted list. */
bool intlist_contains(const struct intlist *list, int value);
void intlist_free(struct intlist *list);
