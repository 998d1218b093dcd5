#include "src/launch/invocation.h"

#include "src/base/text.h"
#include "src/launch/environment.h"
#include "src/launch/shell_word.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void invocation_copy(struct invocation *copy, const struct invocation *call)
{
    *copy = (struct invocation){
        .config = call->config,
        .environment = call->environment,
        .variables = json_copy(call->variables),
        .folder = call->folder ? xstrdup(call->folder) : NULL,
    };
    for (size_t i = 0; i < call->words.count; i++)
        strlist_add(&copy->words, call->words.items[i]);
}

void invocation_free(struct invocation *call)
{
    json_decref(call->variables);
    free(call->folder);
    strlist_free(&call->words);
    *call = (struct invocation){0};
}

const char *invocation_get(const struct invocation *call, const char *name)
{
    const char *value = json_get_str(call->variables, name);
    return value ? value : json_get_str(call->environment, name);
}

void invocation_set(struct invocation *call, const char *name, const char *value)
{
    if (!call->variables)
        call->variables = json_object();
    json_put_str(call->variables, name, value);
}

void invocation_assign(struct invocation *call, const char *assignment)
{
    AUTO_FREE char *name = xstrndup(assignment, strcspn(assignment, "="));
    invocation_set(call, name, assignment + strlen(name) + 1);
}

const char *invocation_search_path(const struct invocation *call)
{
    const char *path = invocation_get(call, "PATH");
    return path ? path : DEFAULT_SEARCH_PATH;
}

const char *invocation_folder(const struct invocation *call)
{
    return call->folder ? call->folder : call->config->cwd;
}

void invocation_enter(struct invocation *call, const char *folder)
{
    char *path = invocation_path(call, folder);
    if (!text_equal(path, invocation_folder(call)))
        invocation_set(call, "PWD", path);
    free(call->folder);
    call->folder = path;
}

char *invocation_path(const struct invocation *call, const char *path)
{
    return path_join(invocation_folder(call), path);
}

bool invocation_has_file(const struct invocation *call, const char *path)
{
    AUTO_FREE char *absolute = invocation_path(call, path);
    return access(absolute, F_OK) == 0;
}

static char *executable_in(const struct invocation *call, const char *folder, size_t length,
                           const char *name)
{
    AUTO_FREE char *relative = xasprintf("%.*s%s%s", (int)length, folder, length ? "/" : "", name);
    char *path = invocation_path(call, relative);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111))
        return path;
    free(path);
    return NULL;
}

char *invocation_find(const struct invocation *call, const char *name)
{
    if (strchr(name, '/'))
        return executable_in(call, "", 0, name);
    const char *folder = invocation_search_path(call);
    do {
        size_t length = strcspn(folder, ":");
        char *path = executable_in(call, folder, length, name);
        if (path)
            return path;
        folder += length;
    } while (*folder++);
    return executable_in(call, PACKAGE_PROGRAMS, strlen(PACKAGE_PROGRAMS), name);
}

const char *invocation_word(const struct invocation *call, size_t index)
{
    return index < call->words.count ? call->words.items[index] : "";
}

void invocation_insert(struct invocation *call, size_t index, const char *word)
{
    strlist_add(&call->words, word);
    char **items = call->words.items;
    size_t last = call->words.count - 1;
    char *added = items[last];
    memmove(items + index + 1, items + index, (last - index) * sizeof *items);
    items[index] = added;
}

void invocation_remove(struct invocation *call, size_t index, size_t count)
{
    char **items = call->words.items;
    for (size_t i = 0; i < count; i++)
        free(items[index + i]);
    call->words.count -= count;
    memmove(items + index, items + index + count, (call->words.count - index + 1) * sizeof *items);
}

void invocation_replace(struct invocation *call, size_t index, const char *word)
{
    char *copy = xstrdup(word);
    free(call->words.items[index]);
    call->words.items[index] = copy;
}

void invocation_insert_all(struct invocation *call, size_t index, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        invocation_insert(call, index + i, json_string_value(json_array_get(words, i)));
}

static const char *look_up(const void *context, const char *name, bool *set)
{
    const struct invocation *call = context;
    if (environment_is_per_instance(call->config, name))
        return NULL;
    const char *value =
        text_equal(name, "PWD") ? invocation_folder(call) : invocation_get(call, name);
    *set = value != NULL;
    return value ? value : "";
}

bool invocation_expand(const struct invocation *call, const char *word, bool assignment,
                       struct strlist *fields)
{
    return shell_expand(word, assignment, look_up, call, fields);
}
