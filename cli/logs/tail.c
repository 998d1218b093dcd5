#include "cli/logs/tail.h"

#include "src/base/buf.h"

#include <string.h>
#include <unistd.h>

#define FIRST_WINDOW ((size_t)16 * 1024)

bool line_filter_accepts(const struct line_filter *filter, const char *line, size_t size)
{
    return !filter->accepts ||
           filter->accepts(filter->context, line, size - (line[size - 1] == '\n'));
}

off_t tail_offset(int fd, off_t end, int64_t count, const struct line_filter *filter)
{
    AUTO_BUF struct buf memory = {0};
    off_t found = end;
    for (size_t window = FIRST_WINDOW; end > 0 && count > 0;) {
        size_t size = end < (off_t)window ? (size_t)end : window;
        off_t start = end - (off_t)size;
        char *text = buf_reserve(&memory, size);
        if (pread(fd, text, size, start) != (ssize_t)size)
            return 0; /* it has just been emptied */
        text[size] = '\0';
        for (size_t left = size, line; left > 0 && count > 0; left = line) {
            const char *newline = memrchr(text, '\n', left - 1);
            if (!newline && start > 0 && left < TAIL_LINE_MAX)
                break;
            line = newline ? (size_t)(newline + 1 - text) : 0;
            end = start + (off_t)line;
            if (line_filter_accepts(filter, text + line, left - line)) {
                found = end;
                count--;
            }
        }
        if (window < TAIL_LINE_MAX)
            window *= 2;
    }
    return found;
}
