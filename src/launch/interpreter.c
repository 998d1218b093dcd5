#include "src/launch/interpreter.h"

#include "src/base/text.h"
#include "src/launch/shim.h"
#include "src/launch/tools.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first that is installed wins. As in PM2, any other text is taken for JavaScript. */
static const struct language {
    const char *extension;
    const char *interpreters[4];
} languages[] = {
    {".py", {"python", "python3"}},
    {".sh", {"bash", "sh"}},
    {".rb", {"ruby"}},
    {".php", {"php"}},
    {".pl", {"perl"}},
    {".coffee", {"coffee"}},
    {".ls", {"lsc"}},
    {".ts", {"bun", "tsx", "node"}},
    {".mts", {"bun", "tsx", "node"}},
    {".cts", {"bun", "tsx", "node"}},
    {".tsx", {"bun", "tsx"}},
    {".js", {"node", "nodejs", "bun"}},
    {".mjs", {"node", "nodejs", "bun"}},
    {".cjs", {"node", "nodejs", "bun"}},
    {"", {"node", "nodejs"}},
};

bool file_head_read(struct file_head *head, const char *path)
{
    head->length = 0;
    head->text[0] = '\0';
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
        return false;
    }
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && eaccess(path, X_OK) == 0) {
        head->length = 1; /* a binary may be executable and yet not readable */
        return true;
    }
    ssize_t length = fd < 0 ? -1 : read(fd, head->text, sizeof head->text - 1);
    if (length < 0)
        return false;
    head->length = length;
    head->text[length] = '\0';
    return true;
}

static const struct language *language_of(const char *path)
{
    const struct language *language = languages;
    while (!text_ends_with(path, language->extension))
        language++;
    return language;
}

const char *interpreter_usual(const char *path)
{
    const struct language *language = language_of(path);
    return *language->extension ? language->interpreters[0] : NULL;
}

/* The interpreter and its arguments, without `env`. */
static void read_shebang(const char *text, struct strlist *words)
{
    if (text_starts_with(text, "\xEF\xBB\xBF"))
        text += 3;
    if (!text_starts_with(text, "#!"))
        return;
    AUTO_FREE char *line = xstrndup(text + 2, strcspn(text + 2, "\r\n"));
    char *rest = NULL;
    char *word = strtok_r(line, " \t", &rest);
    if (word && text_equal(path_name(word), "env")) {
        word = strtok_r(NULL, " \t", &rest);
        if (text_equal(word, "-S"))
            word = strtok_r(NULL, " \t", &rest);
        if (word && (*word == '-' || strchr(word, '=')))
            strlist_add(words, "env");
    }
    for (; word; word = strtok_r(NULL, " \t", &rest))
        strlist_add(words, word);
}

/* node@20 is the newest Node 20 that nvm has installed. */
static char *find_in_nvm(const struct cmdline *cmdline, const char *version)
{
    const char *nvm = cmdline_get(cmdline, "NVM_DIR");
    const char *home = cmdline_get(cmdline, "HOME");
    AUTO_FREE char *root = nvm ? xstrdup(nvm) : path_join(home ? home : "/", ".nvm");
    AUTO_FREE char *pattern =
        xasprintf("%s/versions/node/v%s{,.*}/bin/node", root, version + (*version == 'v'));
    glob_t found = {0};
    const char *newest = NULL;
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
            newest = found.gl_pathv[i];
    char *path = newest ? xstrdup(newest) : NULL;
    globfree(&found);
    return path;
}

static char *find_interpreter(const struct cmdline *cmdline, const char *name)
{
    if (text_starts_with(name, "node@"))
        return find_in_nvm(cmdline, name + strlen("node@"));
    return cmdline_find(cmdline, name);
}

static bool prepend(struct cmdline *cmdline, const char *interpreter, char **name)
{
    AUTO_FREE char *path = find_interpreter(cmdline, interpreter);
    if (path) {
        cmdline_insert(cmdline, 0, path);
        *name = xstrdup(interpreter);
    }
    return path;
}

static bool fail_missing(struct error *error, const char *interpreter, const char *script)
{
    return fail(error,
                "the interpreter %s, for %s, was not found%s; install it, or set `interpreter`",
                interpreter, script, text_starts_with(interpreter, "node@") ? " in nvm" : "");
}

static bool prepend_inferred(struct cmdline *cmdline, const struct file_head *head, char **name,
                             struct error *error)
{
    const char *script = cmdline_word(cmdline, 0);
    AUTO_STRLIST struct strlist shebang = {0};
    read_shebang(head->text, &shebang);
    if (shebang.count > 0 && prepend(cmdline, shebang.items[0], name)) {
        for (size_t i = 1; i < shebang.count; i++)
            cmdline_insert(cmdline, i, shebang.items[i]);
        return true;
    }
    /* A shebang that is wrong for this machine does not matter to PM2, which reads none. */
    const struct language *language = language_of(script);
    if (shebang.count == 0 || *language->extension)
        for (const char *const *each = language->interpreters; *each; each++)
            if (prepend(cmdline, *each, name))
                return true;
    return fail_missing(error, shebang.count ? shebang.items[0] : language->interpreters[0],
                        script);
}

static bool is_binary(const struct file_head *head, const char *path)
{
    return memchr(head->text, '\0', head->length) && !text_starts_with(head->text, "#!") &&
           !*language_of(path)->extension;
}

bool interpreter_prepend(struct cmdline *cmdline, const struct file_head *head, const char *chosen,
                         const json_t *flags, char **name, struct error *error)
{
    const char *script = cmdline_word(cmdline, 0);
    if (text_equal(chosen, "none") || (!chosen && is_binary(head, script))) {
        if (eaccess(script, X_OK) != 0)
            return fail(error, "%s is not executable; run chmod +x on it, or set `interpreter`",
                        script);
        *name = xstrdup("none");
        return true;
    }
    if ((!chosen || tool_is_node(chosen)) && shim_replace(cmdline, head->text) && !chosen)
        chosen = "node";
    size_t from_script = cmdline->words.count;
    if (chosen && !prepend(cmdline, chosen, name))
        return fail_missing(error, chosen, cmdline_word(cmdline, 0));
    if (!chosen && !prepend_inferred(cmdline, head, name, error))
        return false;
    cmdline_insert_all(cmdline, cmdline->words.count - from_script, flags);
    return true;
}
