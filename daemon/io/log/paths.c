/* Which files an instance writes. The names are PM2's, except where those could clash. */
#include "daemon/io/log/paths.h"

#include "daemon/io/log/log.h"
#include "src/base/text.h"
#include "src/os/home.h"
#include "src/os/path.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Leaves room under NAME_MAX for "-error", an id, ".log" and what rotation adds. */
#define STEM_MAX 200

static bool default_to_stdio;

void log_paths_default_to_stdio(bool to_stdio)
{
    default_to_stdio = to_stdio;
}

/* How many bytes at `text` can stand in a file name as they are. */
static size_t plain_length(const char *text)
{
    unsigned char first = *text;
    if (first < 0x80)
        return isalnum(first) || strchr("._-", first);
    bool control = first == 0xC2 && (unsigned char)text[1] < 0xA0;
    return control ? 0 : text_utf8_length(text, strnlen(text, 4));
}

char *log_file_stem(const char *app_name)
{
    struct buf stem = {0};
    const char *at = app_name;
    while (*at && stem.length < STEM_MAX - 20) {
        size_t length = plain_length(at);
        if (length > 0)
            buf_add(&stem, at, length);
        else
            buf_printf(&stem, "%%%02X", (unsigned char)*at);
        at += length ? length : 1;
    }
    if (*at)
        buf_printf(&stem, "~%016" PRIx64, text_hash(app_name, strlen(app_name)));
    return buf_take(&stem);
}

/* STEM.log for an app named "a-out" or "a-7" would be a file of the app "a". */
static const char *combined_ending(const char *stem)
{
    const char *dash = strrchr(stem, '-');
    bool clashes = dash && (text_equal(dash, "-out") || text_equal(dash, "-error") ||
                            !dash[1 + strspn(dash + 1, "0123456789")]);
    return clashes ? "+all" : "";
}

static bool instances_share_files(const struct app_config *config)
{
    if (config->merge_logs != TRISTATE_UNSET)
        return config->merge_logs == TRISTATE_YES;
    return config->exec_mode != EXEC_MODE_CLUSTER &&
           (!config->instances_given || config->instances == 0);
}

static char *resolve(const struct app_config *config, int id, const char *named, const char *stem,
                     const char *ending)
{
    if (config->disable_logs || text_equal(named, "NULL"))
        return xstrdup(LOG_PATH_NOWHERE);
    AUTO_FREE char *path = log_path_is_named(named)
                               ? path_join(config->cwd, named)
                               : xasprintf("%s/logs/%s%s.log", home_folder(), stem, ending);
    if (instances_share_files(config) || !text_ends_with(path, ".log"))
        return xstrdup(path);
    return xasprintf("%.*s-%d.log", (int)(strlen(path) - strlen(".log")), path, id);
}

static const char *or_stdio(const char *named, const char *device)
{
    return default_to_stdio && !log_path_is_named(named) ? device : named;
}

bool log_path_is_named(const char *setting)
{
    return setting && *setting;
}

void log_paths_resolve(struct log_paths *paths, const struct app_config *config, int id)
{
    AUTO_FREE char *stem = log_file_stem(config->name);
    paths->out = resolve(config, id, or_stdio(config->out_file, "/dev/stdout"), stem, "-out");
    paths->error = resolve(config, id, or_stdio(config->error_file, "/dev/stderr"), stem, "-error");
    paths->both = NULL;
    if (config->log_file)
        paths->both = resolve(config, id, config->log_file, stem, combined_ending(stem));
}

void log_paths_free(struct log_paths *paths)
{
    free(paths->out);
    free(paths->error);
    free(paths->both);
    *paths = (struct log_paths){0};
}
