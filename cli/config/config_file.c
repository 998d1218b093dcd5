#include "cli/config/config_file.h"

#include "cli/config/document.h"
#include "cli/config/formats.h"
#include "src/base/text.h"
#include "src/config/app_config.h"
#include "src/config/config_text.h"
#include "src/config/convert.h"
#include "src/config/ini_file.h"
#include "src/config/spec_list.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum format {
    FORMAT_NONE,
    FORMAT_INI,
    FORMAT_JSON,
    FORMAT_YAML,
    FORMAT_JAVASCRIPT,
};

struct load {
    const struct config_request *request;
    const char *label;
    const char *caller_folder;
    const char *identity; /* NULL for standard input */
    struct strlist *errors;
    struct strlist *warnings;
};

static enum format format_of_name(const char *path)
{
    static const struct {
        const char *pattern;
        enum format format;
    } formats[] = {
        {"*.ini", FORMAT_INI},
        {"*.json", FORMAT_JSON},
        {"*.json5", FORMAT_JSON},
        {"*.jsonc", FORMAT_JSON},
        {"*.yml", FORMAT_YAML},
        {"*.yaml", FORMAT_YAML},
        {"*.config.js", FORMAT_JAVASCRIPT},
        {"*.config.cjs", FORMAT_JAVASCRIPT},
        {"*.config.mjs", FORMAT_JAVASCRIPT},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (fnmatch(formats[i].pattern, path, FNM_CASEFOLD) == 0)
            return formats[i].format;
    return FORMAT_NONE;
}

static enum format format_of_text(const char *text)
{
    while (*(text += strspn(text, " \t\n")) == '#')
        text += strcspn(text, "\n");
    if (*text == ';' || strncasecmp(text, "[app:", 5) == 0)
        return FORMAT_INI;
    return strchr("{[/", *text) ? FORMAT_JSON : FORMAT_YAML;
}

bool config_file_recognize(const char *argument)
{
    /* "node app.js --config x.json" is a command. */
    return text_equal(argument, "-") || (format_of_name(argument) != FORMAT_NONE &&
                                         (!strchr(argument, ' ') || access(argument, F_OK) == 0));
}

const char *config_file_default(void)
{
    static const char *const names[] = {"ecosystem.config.js", "ecosystem.config.cjs",
                                        "ecosystem.config.mjs", "pm.ini"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (access(names[i], F_OK) == 0)
            return names[i];
    return NULL;
}

static bool lead_to_one_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && file_is_same(&first, &second);
}

/* Links stay, so that it outlasts a switch of `current`; ".." goes where that changes nothing. */
char *config_file_identity(const char *path)
{
    AUTO_FREE char *current = path_current();
    char *written = path_join(current ? current : "/", path);
    char *shorter = xstrdup(written);
    for (char *dots; (dots = strstr(shorter, "/../"));) {
        char *part = memrchr(shorter, '/', dots - shorter);
        memmove(part ? part : dots, dots + 3, strlen(dots + 3) + 1);
    }
    bool same = lead_to_one_file(written, shorter);
    free(same ? written : shorter);
    return same ? shorter : written;
}

static json_t *evaluate(const struct load *load, const char *expression, json_t **variables,
                        struct error *error)
{
    AUTO_FREE char *unnamed = path_join(load->caller_folder, "stdin");
    struct javascript source = {.label = load->label,
                                .path = load->identity ? load->identity : unnamed,
                                .expression = expression,
                                .empty_environment = load->request->without_environment};
    json_auto_t *reply = javascript_read(&source, error);
    if (!reply)
        return NULL;
    if (!source.empty_environment)
        *variables = json_incref(json_object_get(reply, "variables"));
    json_t *content = json_object_get(reply, "config");
    if (content && (expression || !json_is_object(content) || json_object_size(content) > 0))
        return json_incref(content);
    fail(error, "%s: it exports nothing; expected module.exports = { apps: [...] }", load->label);
    return NULL;
}

static json_t *read_json(const struct load *load, const char *text, json_t **variables,
                         struct error *error)
{
    bool needs_node;
    json_t *content = json5_read(load->label, text, &needs_node, error);
    if (!needs_node)
        return content;
    struct error not_json = *error;
    content = evaluate(load, text, variables, error);
    if (!content)
        strlist_add(load->errors, not_json.text);
    return content;
}

static bool read_text(const struct load *load, struct buf *text, struct error *error)
{
    const char *path = load->request->path;
    if (load->identity && format_of_name(path) == FORMAT_NONE)
        return fail(
            error, "%s: a config file's name ends in .ini, .json, .yml, .yaml or .config.js", path);
    if (!(load->identity ? config_text_read(path, text, error)
                         : config_text_read_fd(STDIN_FILENO, load->label, text, error)))
        return false;
    return text->data[strspn(text->data, " \t\n")] || fail(error, "%s: it is empty", load->label);
}

static json_t *read_content(const struct load *load, json_t **variables)
{
    AUTO_BUF struct buf text = {0};
    struct error error;
    json_t *content = NULL;
    if (read_text(load, &text, &error)) {
        enum format format =
            load->identity ? format_of_name(load->request->path) : format_of_text(text.data);
        if (format == FORMAT_INI)
            return ini_file_parse_apps(load->label, text.data, load->errors, load->warnings);
        if (format == FORMAT_JSON)
            content = read_json(load, text.data, variables, &error);
        else if (format == FORMAT_YAML)
            content = yaml_read(load->label, text.data, &error);
        else
            content = evaluate(load, NULL, variables, &error);
    }
    if (!content)
        strlist_add(load->errors, error.text);
    return content;
}

/* 2 if the script is where the spec says, 1 if at least the folder is, else 0. */
static int presence(const json_t *spec)
{
    const char *cwd = json_get_str(spec, "cwd");
    AUTO_FREE char *script = path_join(cwd, json_get_str(spec, "script"));
    if (access(cwd, F_OK) != 0)
        return 0;
    return access(script, F_OK) == 0 ? 2 : 1;
}

/* Paths start from the caller's folder, or from the file's if the script is only there. */
static void settle_folders(const struct load *load, json_t *specs, const json_t *apps)
{
    AUTO_FREE char *folder = path_parent(load->identity);
    for (size_t i = 0; i < json_array_size(specs); i++) {
        json_t *spec = json_array_get(specs, i);
        if (!load->request->folder && !text_equal(folder, load->caller_folder) &&
            presence(spec) < 2) {
            json_auto_t *other = spec_normalize(json_array_get(apps, i), folder, NULL, NULL);
            if (other && presence(other) > presence(spec))
                json_put_str(spec, "cwd", json_get_str(other, "cwd"));
        }
        json_put_str(spec, "config_file", load->identity);
    }
}

static bool is_called(const json_t *spec, const json_t *app, const char *name)
{
    return text_equal(json_get_str(spec, "name"), name) ||
           text_equal(json_get_str(app, "name"), name);
}

static bool mark_named(const char *name, const json_t *specs, const json_t *apps, bool *wanted)
{
    bool found = false;
    for (size_t i = 0; i < json_array_size(specs); i++)
        if (is_called(json_array_get(specs, i), json_array_get(apps, i), name))
            found = wanted[i] = true;
    return found;
}

/* Spaces separate names too, but a name may hold them. */
static void keep_only(const struct load *load, json_t *specs, const json_t *apps)
{
    AUTO_FREE bool *wanted = xcalloc(json_array_size(specs) + 1, sizeof *wanted);
    AUTO_FREE char *names = xstrdup(load->request->only);
    for (char *rest = names, *part; (part = strsep(&rest, ","));) {
        if (mark_named(part, specs, apps, wanted))
            continue;
        for (const char *name; (name = strsep(&part, " "));)
            if (*name && !mark_named(name, specs, apps, wanted))
                strlist_add_owned(load->errors,
                                  xasprintf("%s: --only: it has no app \"%s\"", load->label, name));
    }
    for (size_t i = json_array_size(specs); i-- > 0;)
        if (!wanted[i])
            json_array_remove(specs, i);
}

static void apply_overrides(const struct load *load, json_t *specs)
{
    for (size_t i = 0; i < json_array_size(specs); i++) {
        json_t *spec = spec_overlay(json_array_get(specs, i), load->request->overrides,
                                    load->caller_folder, load->errors, load->warnings);
        if (spec)
            json_array_set_new(specs, i, spec);
    }
}

json_t *config_file_load(const struct config_request *request, struct strlist *errors,
                         struct strlist *warnings)
{
    size_t earlier_errors = errors->count;
    bool from_stdin = text_equal(request->path, "-");
    AUTO_FREE char *current = request->folder ? xstrdup(request->folder) : path_current();
    if (request->folder)
        convert_set_home(request->without_environment ? CONFIG_NO_HOME : request->folder);
    AUTO_FREE char *identity = from_stdin ? NULL : config_file_identity(request->path);
    struct load load = {.request = request,
                        .label = from_stdin ? "standard input" : request->path,
                        .caller_folder = current ? current : "/",
                        .identity = identity,
                        .errors = errors,
                        .warnings = warnings};
    json_auto_t *variables = NULL;
    json_auto_t *content = read_content(&load, &variables);
    struct document document = {load.label, content, variables, request->env_name};
    json_auto_t *apps = content ? document_apps(&document, errors, warnings) : NULL;
    json_auto_t *specs =
        apps ? spec_list_normalize(load.label, apps, load.caller_folder, errors, warnings) : NULL;
    if (!specs)
        return NULL;
    if (identity)
        settle_folders(&load, specs, apps);
    if (request->only)
        keep_only(&load, specs, apps);
    if (json_object_size(request->overrides) > 0)
        apply_overrides(&load, specs);
    return errors->count == earlier_errors ? json_incref(specs) : NULL;
}
