#include "src/launch/draft.h"

#include "src/base/text.h"
#include "src/launch/environment.h"
#include "src/launch/shell_word.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void draft_copy(struct draft *copy, const struct draft *draft)
{
    *copy = (struct draft){
        .config = draft->config,
        .environment = draft->environment,
        .variables = json_copy(draft->variables),
        .folder = draft->folder ? xstrdup(draft->folder) : NULL,
    };
    for (size_t i = 0; i < draft->words.count; i++)
        strlist_add(&copy->words, draft->words.items[i]);
}

void draft_free(struct draft *draft)
{
    json_decref(draft->variables);
    free(draft->folder);
    strlist_free(&draft->words);
    *draft = (struct draft){0};
}

const char *draft_get(const struct draft *draft, const char *name)
{
    const char *value = json_get_str(draft->variables, name);
    return value ? value : json_get_str(draft->environment, name);
}

void draft_set(struct draft *draft, const char *name, const char *value)
{
    if (!draft->variables)
        draft->variables = json_object();
    json_put_str(draft->variables, name, value);
}

void draft_assign(struct draft *draft, const char *assignment)
{
    AUTO_FREE char *name = xstrndup(assignment, strcspn(assignment, "="));
    draft_set(draft, name, assignment + strlen(name) + 1);
}

const char *draft_search_path(const struct draft *draft)
{
    const char *path = draft_get(draft, "PATH");
    return path ? path : DEFAULT_SEARCH_PATH;
}

const char *draft_folder(const struct draft *draft)
{
    return draft->folder ? draft->folder : draft->config->cwd;
}

void draft_enter(struct draft *draft, const char *folder)
{
    char *path = draft_path(draft, folder);
    if (!text_equal(path, draft_folder(draft)))
        draft_set(draft, "PWD", path);
    free(draft->folder);
    draft->folder = path;
}

char *draft_path(const struct draft *draft, const char *path)
{
    return path_join(draft_folder(draft), path);
}

bool draft_has_file(const struct draft *draft, const char *path)
{
    AUTO_FREE char *absolute = draft_path(draft, path);
    return access(absolute, F_OK) == 0;
}

static char *executable_in(const struct draft *draft, const char *folder, size_t length,
                           const char *name)
{
    AUTO_FREE char *relative = xasprintf("%.*s%s%s", (int)length, folder, length ? "/" : "", name);
    char *path = draft_path(draft, relative);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111))
        return path;
    free(path);
    return NULL;
}

char *draft_find(const struct draft *draft, const char *name)
{
    if (strchr(name, '/'))
        return executable_in(draft, "", 0, name);
    const char *folder = draft_search_path(draft);
    do {
        size_t length = strcspn(folder, ":");
        char *path = executable_in(draft, folder, length, name);
        if (path)
            return path;
        folder += length;
    } while (*folder++);
    return executable_in(draft, PACKAGE_PROGRAMS, strlen(PACKAGE_PROGRAMS), name);
}

const char *draft_word(const struct draft *draft, size_t index)
{
    return index < draft->words.count ? draft->words.items[index] : "";
}

void draft_insert(struct draft *draft, size_t index, const char *word)
{
    strlist_add(&draft->words, word);
    char **items = draft->words.items;
    size_t last = draft->words.count - 1;
    char *added = items[last];
    memmove(items + index + 1, items + index, (last - index) * sizeof *items);
    items[index] = added;
}

void draft_remove(struct draft *draft, size_t index, size_t count)
{
    char **items = draft->words.items;
    for (size_t i = 0; i < count; i++)
        free(items[index + i]);
    draft->words.count -= count;
    memmove(items + index, items + index + count, (draft->words.count - index + 1) * sizeof *items);
}

void draft_replace(struct draft *draft, size_t index, const char *word)
{
    char *copy = xstrdup(word);
    free(draft->words.items[index]);
    draft->words.items[index] = copy;
}

void draft_insert_all(struct draft *draft, size_t index, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        draft_insert(draft, index + i, json_string_value(json_array_get(words, i)));
}

static const char *look_up(const void *context, const char *name, bool *set)
{
    const struct draft *draft = context;
    if (environment_is_per_instance(draft->config, name))
        return NULL;
    const char *value = text_equal(name, "PWD") ? draft_folder(draft) : draft_get(draft, name);
    *set = value != NULL;
    return value ? value : "";
}

bool draft_expand(const struct draft *draft, const char *word, bool assignment,
                  struct strlist *fields)
{
    return shell_expand(word, assignment, look_up, draft, fields);
}
