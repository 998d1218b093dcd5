#include "src/base/js_regex.h"

#include "src/base/buf.h"

#include <stdlib.h>
#include <string.h>

#define PATTERN_MAX 256

/* JavaScript's \d and (?: are what people write and POSIX lacks. */
static char *to_posix(const char *pattern, size_t length)
{
    struct buf posix = {0};
    bool in_class = false;
    for (size_t i = 0; i < length; i++) {
        size_t size = pattern[i] == '\\' && i + 1 < length ? 2 : 1;
        if (size == 2 && pattern[i + 1] == 'd')
            buf_add_str(&posix, in_class ? "0-9" : "[0-9]");
        else
            buf_add(&posix, pattern + i, size);
        if (!in_class && length - i >= 3 && memcmp(pattern + i, "(?:", 3) == 0)
            size = 3;
        in_class = pattern[i] == '[' || (in_class && pattern[i] != ']');
        i += size - 1;
    }
    return buf_take(&posix);
}

/* regcomp() copies what a count or + repeats, so nesting them multiplies its memory. */
static bool is_modest(const char *pattern)
{
    long copies = 1;
    for (const char *at = pattern; (at = strpbrk(at, "{,")) && copies <= 1000; at++) {
        long count = strtol(at + 1, NULL, 10);
        copies *= count > 1000 ? 1001 : count > 1 ? count : 1;
    }
    for (const char *at = pattern; *at && copies <= 1000; at++)
        if (at[1] == '+' && strchr(")+*?}", *at))
            copies *= 2;
    return copies <= 1000 && strlen(pattern) <= PATTERN_MAX;
}

bool js_regex_compile(regex_t *regex, const char *pattern, size_t length, int flags)
{
    AUTO_FREE char *posix = to_posix(pattern, length);
    return is_modest(posix) && regcomp(regex, posix, REG_EXTENDED | REG_NOSUB | flags) == 0;
}
