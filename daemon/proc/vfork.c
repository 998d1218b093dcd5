#include "daemon/proc/vfork.h"

#include <sanitizer/asan_interface.h>
#include <sched.h>

/* Only the pages that the child touches cost memory. */
#define CHILD_STACK_SIZE (768 * 1024)

pid_t vfork_run(int (*child)(void *data), void *data, int exit_signal)
{
    _Alignas(16) char stack[CHILD_STACK_SIZE];
    pid_t pid = clone(child, stack + sizeof stack,
                      CLONE_VM | CLONE_FILES | CLONE_VFORK | exit_signal, data);
    /* After an exec the child's frames never returned. */
    ASAN_UNPOISON_MEMORY_REGION(stack, sizeof stack);
    return pid;
}
