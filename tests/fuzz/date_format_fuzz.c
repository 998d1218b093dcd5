/* The first 8 bytes are a time, and the rest a format. */
#include "src/base/date_format.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int64_t wall_ms;
    if (size < sizeof wall_ms)
        return 0;
    memcpy(&wall_ms, data, sizeof wall_ms);
    AUTO_FREE char *format = xstrndup((const char *)data + sizeof wall_ms, size - sizeof wall_ms);
    AUTO_BUF struct buf text = {0}, quoted = {0};
    date_format(&text, format, wall_ms);
    if (strlen(buf_str(&text)) != text.length || text.length > 8 * strlen(format))
        abort();

    if (*format && !strchr(format, ']')) {
        AUTO_FREE char *literal = xasprintf("[%s]", format);
        date_format(&quoted, literal, wall_ms);
        if (strcmp(quoted.data, format) != 0)
            abort();
    }
    date_format_iso(&text, wall_ms);
    return 0;
}
