#include "src/base/error.h"

#include <stdio.h>

bool fail(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    snprintf(error->text, sizeof error->text, "%s", text);
    return false;
}
