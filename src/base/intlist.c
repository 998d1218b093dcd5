#include "src/base/intlist.h"

#include "src/base/alloc.h"

#include <stdlib.h>

void intlist_add(struct intlist *list, int value)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? list->capacity * 2 : 4;
        list->items = xreallocarray(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = value;
}

static int compare(const void *left, const void *right)
{
    int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

void intlist_sort(struct intlist *list)
{
    if (list->count < 2)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i] != list->items[kept - 1])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

bool intlist_contains(const struct intlist *list, int value)
{
    return list->count > 0 && bsearch(&value, list->items, list->count, sizeof value, compare);
}

void intlist_free(struct intlist *list)
{
    free(list->items);
    *list = (struct intlist){0};
}
