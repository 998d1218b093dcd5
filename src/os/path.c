#include "src/os/path.h"

#include "src/base/buf.h"

#include <string.h>
#include <unistd.h>

char *path_current(void)
{
    return get_current_dir_name();
}

/* ".." stays: behind a link, it does not cancel the part before it. */
static void add_parts(struct buf *out, const char *path)
{
    if (*path == '/' && out->length == 0)
        buf_add_char(out, '/');
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 0 || (length == 1 && *path == '.'))
            continue;
        if (out->length > 0 && out->data[out->length - 1] != '/')
            buf_add_char(out, '/');
        buf_add(out, path, length);
    }
}

char *path_join(const char *base, const char *path)
{
    struct buf out = {0};
    if (*path != '/')
        add_parts(&out, base);
    add_parts(&out, path);
    if (out.length == 0)
        buf_add_char(&out, '.');
    return buf_take(&out);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? xstrndup(path, slash == path ? 1 : slash - path) : xstrdup(".");
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_below(const char *folder, const char *path)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}
