#include "src/config/config_text.h"

#include "src/base/text.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

int config_text_line(const char *text, const char *at)
{
    int line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

bool config_text_clean(struct buf *text, struct error *error)
{
    buf_add(text, "", 0);
    char *data = text->data;
    if (strlen(data) < text->length)
        return fail(error, "%d: a NUL byte, as in UTF-16 or a binary file; save it as UTF-8",
                    config_text_line(data, data + strlen(data)));
    size_t kept = 0;
    for (size_t at = text_starts_with(data, "\xEF\xBB\xBF") ? 3 : 0; data[at]; at++) {
        if (data[at] != '\r')
            data[kept++] = data[at];
        else if (data[at + 1] != '\n')
            data[kept++] = '\n';
    }
    data[kept] = '\0';
    text->length = kept;
    return true;
}

bool config_text_read_fd(int fd, const char *label, struct buf *text, struct error *error)
{
    int cause = fd >= 0 && fd_read_all(fd, text, CONFIG_SIZE_MAX) ? 0 : errno;
    bool ok;
    if (cause == EFBIG)
        ok = fail(error, "%s: over the limit of %zu MiB", label, CONFIG_SIZE_MAX >> 20);
    else if (cause)
        ok = fail(error, "%s: %s", label, strerror(cause));
    else
        ok = config_text_clean(text, error) || fail(error, "%s:%s", label, error->text);
    errno = cause;
    return ok;
}

bool config_text_read(const char *path, struct buf *text, struct error *error)
{
    /* The daemon reads these too, and must not hang on a named pipe. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return config_text_read_fd(fd, path, text, error);
}
