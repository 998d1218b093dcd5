#include "src/launch/cmdline.h"

#include "src/base/text.h"
#include "src/launch/environment.h"
#include "src/launch/shell_word.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void cmdline_copy(struct cmdline *copy, const struct cmdline *cmdline)
{
    *copy = (struct cmdline){
        .config = cmdline->config,
        .environment = cmdline->environment,
        .variables = json_copy(cmdline->variables),
        .folder = cmdline->folder ? xstrdup(cmdline->folder) : NULL,
    };
    for (size_t i = 0; i < cmdline->words.count; i++)
        strlist_add(&copy->words, cmdline->words.items[i]);
}

void cmdline_free(struct cmdline *cmdline)
{
    json_decref(cmdline->variables);
    free(cmdline->folder);
    strlist_free(&cmdline->words);
    *cmdline = (struct cmdline){0};
}

const char *cmdline_get(const struct cmdline *cmdline, const char *name)
{
    const char *value = json_get_str(cmdline->variables, name);
    return value ? value : json_get_str(cmdline->environment, name);
}

void cmdline_set(struct cmdline *cmdline, const char *name, const char *value)
{
    if (!cmdline->variables)
        cmdline->variables = json_object();
    json_put_str(cmdline->variables, name, value);
}

void cmdline_assign(struct cmdline *cmdline, const char *assignment)
{
    AUTO_FREE char *name = xstrndup(assignment, strcspn(assignment, "="));
    cmdline_set(cmdline, name, assignment + strlen(name) + 1);
}

const char *cmdline_search_path(const struct cmdline *cmdline)
{
    const char *path = cmdline_get(cmdline, "PATH");
    return path ? path : DEFAULT_SEARCH_PATH;
}

const char *cmdline_folder(const struct cmdline *cmdline)
{
    return cmdline->folder ? cmdline->folder : cmdline->config->cwd;
}

void cmdline_enter(struct cmdline *cmdline, const char *folder)
{
    char *path = cmdline_path(cmdline, folder);
    if (!text_equal(path, cmdline_folder(cmdline)))
        cmdline_set(cmdline, "PWD", path);
    free(cmdline->folder);
    cmdline->folder = path;
}

char *cmdline_path(const struct cmdline *cmdline, const char *path)
{
    return path_join(cmdline_folder(cmdline), path);
}

bool cmdline_has_file(const struct cmdline *cmdline, const char *path)
{
    AUTO_FREE char *absolute = cmdline_path(cmdline, path);
    return eaccess(absolute, F_OK) == 0;
}

static char *executable_in(const struct cmdline *cmdline, const char *folder, size_t length,
                           const char *name)
{
    AUTO_FREE char *relative = xasprintf("%.*s%s%s", (int)length, folder, length ? "/" : "", name);
    char *path = cmdline_path(cmdline, relative);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111))
        return path;
    free(path);
    return NULL;
}

char *cmdline_find(const struct cmdline *cmdline, const char *name)
{
    if (strchr(name, '/'))
        return executable_in(cmdline, "", 0, name);
    const char *folder = cmdline_search_path(cmdline);
    do {
        size_t length = strcspn(folder, ":");
        char *path = executable_in(cmdline, folder, length, name);
        if (path)
            return path;
        folder += length;
    } while (*folder++);
    return executable_in(cmdline, PACKAGE_PROGRAMS, strlen(PACKAGE_PROGRAMS), name);
}

const char *cmdline_word(const struct cmdline *cmdline, size_t index)
{
    return index < cmdline->words.count ? cmdline->words.items[index] : "";
}

void cmdline_insert(struct cmdline *cmdline, size_t index, const char *word)
{
    strlist_add(&cmdline->words, word);
    char **items = cmdline->words.items;
    size_t last = cmdline->words.count - 1;
    char *added = items[last];
    memmove(items + index + 1, items + index, (last - index) * sizeof *items);
    items[index] = added;
}

void cmdline_remove(struct cmdline *cmdline, size_t index, size_t count)
{
    char **items = cmdline->words.items;
    for (size_t i = 0; i < count; i++)
        free(items[index + i]);
    cmdline->words.count -= count;
    memmove(items + index, items + index + count,
            (cmdline->words.count - index + 1) * sizeof *items);
}

void cmdline_replace(struct cmdline *cmdline, size_t index, const char *word)
{
    char *copy = xstrdup(word);
    free(cmdline->words.items[index]);
    cmdline->words.items[index] = copy;
}

void cmdline_insert_all(struct cmdline *cmdline, size_t index, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        cmdline_insert(cmdline, index + i, json_string_value(json_array_get(words, i)));
}

static const char *look_up(const void *context, const char *name, bool *set)
{
    const struct cmdline *cmdline = context;
    if (environment_is_per_instance(cmdline->config, name))
        return NULL;
    const char *value =
        text_equal(name, "PWD") ? cmdline_folder(cmdline) : cmdline_get(cmdline, name);
    *set = value != NULL;
    return value ? value : "";
}

bool cmdline_expand(const struct cmdline *cmdline, const char *word, bool assignment,
                    struct strlist *fields)
{
    return shell_expand(word, assignment, look_up, cmdline, fields);
}
