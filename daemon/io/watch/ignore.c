#include "daemon/io/watch/ignore.h"

#include "daemon/io/watch/glob.h"
#include "src/base/js_regex.h"
#include "src/base/text.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum rule_kind {
    RULE_FROM_CWD,
    RULE_ANY_DEPTH,
    RULE_REGEX
};

struct rule {
    enum rule_kind kind;
    union {
        struct glob glob;
        struct js_regex *regex;
    };
    struct rule *next;
};

struct ignore {
    char *cwd;
    bool is_default;
    struct rule *rules;
};

static void add_glob(struct ignore *ignore, enum rule_kind kind, const char *pattern)
{
    AUTO_STRLIST struct strlist choices = {0};
    glob_expand_braces(pattern, &choices);
    for (size_t i = 0; i < choices.count; i++) {
        struct rule *rule = xcalloc(1, sizeof *rule);
        rule->kind = kind;
        glob_init(&rule->glob, kind == RULE_FROM_CWD ? ignore->cwd : "/", choices.items[i]);
        LL_PREPEND(ignore->rules, rule);
    }
}

static bool looks_like_regex(const char *text)
{
    bool is_extended_glob = strstr(text, "@(") || strstr(text, "+(") || strstr(text, "?(") ||
                            strstr(text, "*(") || strstr(text, "!(");
    return strpbrk(text, "\\^") || text_ends_with(text, "$") || text_ends_with(text, "$/") ||
           (strchr(text, '|') && !is_extended_glob);
}

static void add_regex(struct ignore *ignore, const char *text)
{
    const char *end = text + strlen(text);
    bool ignore_case = *text == '/' && text_ends_with(text + 1, "/i");
    end -= ignore_case;
    /* The second form is in many files: [\/\\]\./ has lost its opening slash. */
    if (end[-1] == '/' && (*text == '/' || text_ends_with(text, "]\\./"))) {
        text += *text == '/';
        end--;
    }
    struct rule *rule = xcalloc(1, sizeof *rule);
    rule->kind = RULE_REGEX;
    rule->regex = js_regex_compile(text, end - text, ignore_case);
    if (rule->regex)
        LL_PREPEND(ignore->rules, rule);
    else
        free(rule);
}

static void add_pattern(struct ignore *ignore, const char *pattern)
{
    if (!*pattern)
        return;
    const char *slash = strchr(pattern, '/');
    if (*pattern != '/' && (!slash || !slash[1])) {
        AUTO_FREE char *at_any_depth = xasprintf("**/%s", pattern);
        add_glob(ignore, RULE_ANY_DEPTH, at_any_depth);
    } else {
        add_glob(ignore, RULE_FROM_CWD, pattern);
    }
    if (text_starts_with(pattern, "**/"))
        add_glob(ignore, RULE_ANY_DEPTH, pattern);
    if (looks_like_regex(pattern))
        add_regex(ignore, pattern);
}

struct ignore *ignore_new(const char *cwd, const struct strlist *patterns)
{
    struct ignore *ignore = xcalloc(1, sizeof *ignore);
    ignore->cwd = path_join(cwd, ".");
    ignore->is_default = !patterns;
    for (size_t i = 0; patterns && i < patterns->count; i++)
        add_pattern(ignore, patterns->items[i]);
    return ignore;
}

void ignore_add_path(struct ignore *ignore, const char *pattern)
{
    add_glob(ignore, RULE_FROM_CWD, pattern);
}

void ignore_free(struct ignore *ignore)
{
    struct rule *rule;
    struct rule *next;
    LL_FOREACH_SAFE (ignore->rules, rule, next) {
        if (rule->kind == RULE_REGEX)
            js_regex_free(rule->regex);
        else
            glob_free(&rule->glob);
        free(rule);
    }
    free(ignore->cwd);
    free(ignore);
}

/* Swap files, backups and Vim's test of whether a folder can be written. */
static bool is_editor_file(const char *name)
{
    bool is_swap = *name == '.' && (text_ends_with(name, ".swp") || text_ends_with(name, ".swx"));
    return is_swap || text_ends_with(name, "~") || text_equal(name, "4913") ||
           text_starts_with(name, ".#") || (*name == '#' && text_ends_with(name, "#"));
}

/* `from_root` and `from_cwd` are tails of `path`, each with its leading slash. */
static bool rule_matches(const struct rule *rule, const char *path, const char *from_root,
                         const char *from_cwd)
{
    if (rule->kind == RULE_REGEX)
        return js_regex_matches(rule->regex, from_cwd) ||
               js_regex_matches(rule->regex, from_cwd + 1);
    return glob_match(&rule->glob, rule->kind == RULE_FROM_CWD ? path : from_root) == GLOB_MATCHES;
}

bool ignore_matches(const struct ignore *ignore, const char *root, const char *path)
{
    const char *below_root = path_below(root, path);
    if (!below_root || !*below_root)
        return false;
    const char *from_root = below_root - 1;
    if (is_editor_file(path_name(path)))
        return true;
    if (ignore->is_default && (strstr(from_root, "/.") || strstr(from_root, "/node_modules/") ||
                               text_ends_with(from_root, "/node_modules")))
        return true;
    const char *below_cwd = path_below(ignore->cwd, path);
    const char *from_cwd = below_cwd && *below_cwd ? below_cwd - 1 : from_root;
    const struct rule *rule;
    LL_FOREACH (ignore->rules, rule)
        if (rule_matches(rule, path, from_root, from_cwd))
            return true;
    return false;
}
