#include "cli/json_arena.h"

#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Address space only: a page costs memory once it is used. Past this, malloc() takes over. */
#define ARENA_SIZE ((size_t)256 * 1024 * 1024)
#define ALIGNMENT sizeof(int64_t)

static char *arena;
static size_t used;

static void *allocate(size_t size)
{
    if (size > ARENA_SIZE - used)
        return malloc(size);
    void *block = arena + used;
    used += (size + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    return block;
}

static void release(void *block)
{
    if ((uintptr_t)block - (uintptr_t)arena >= ARENA_SIZE)
        free(block);
}

void json_arena_begin(void)
{
    arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED)
        return;
    madvise(arena, ARENA_SIZE, MADV_HUGEPAGE);
    json_set_alloc_funcs(allocate, release);
}
