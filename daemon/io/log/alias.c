#include "daemon/io/log/alias.h"

#include "src/base/alloc.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <uthash.h>

/* A log is checked, and so created, some time before its app starts. */
#define KEEP_MS 60000

struct alias {
    UT_hash_handle hh;
    int64_t added_at;
    const char *path; /* stored after `name` */
    char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct alias *aliases;

static void add(const char *path, const char *name)
{
    struct alias *alias;
    pthread_mutex_lock(&lock);
    HASH_FIND_STR(aliases, name, alias);
    if (!alias) {
        size_t name_size = strlen(name) + 1, path_size = strlen(path) + 1;
        alias = xcalloc(1, sizeof *alias + name_size + path_size);
        alias->path = memcpy(mempcpy(alias->name, name, name_size), path, path_size);
        HASH_ADD_STR(aliases, name, alias);
    }
    alias->added_at = clock_steady_ms();
    pthread_mutex_unlock(&lock);
}

void log_alias_add_expected(const char *path)
{
    AUTO_FREE char *folder = path_parent(path), *real_folder = realpath(folder, NULL);
    AUTO_FREE char *name = path_join(real_folder ? real_folder : folder, path_name(path));
    add(path, name);
}

void log_alias_add_opened(const char *path, int fd)
{
    char link[32], name[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, name, sizeof name - 1);
    if (length <= 0)
        return;
    name[length] = '\0';
    if (!text_equal(name, path))
        add(path, name);
}

bool log_alias_exists(const char *name)
{
    struct alias *alias;
    pthread_mutex_lock(&lock);
    HASH_FIND_STR(aliases, name, alias);
    pthread_mutex_unlock(&lock);
    return alias;
}

void log_aliases_prune(bool (*is_in_use)(const char *path))
{
    int64_t now = clock_steady_ms();
    struct alias *alias, *next;
    pthread_mutex_lock(&lock);
    HASH_ITER (hh, aliases, alias, next) {
        if (now - alias->added_at < KEEP_MS || is_in_use(alias->path))
            continue;
        HASH_DEL(aliases, alias); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
        free(alias);
    }
    pthread_mutex_unlock(&lock);
}
