/* Regular expressions as PM2's users write them, for regexec(). */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

/* `pattern` is without its slashes. Fails if it is invalid, or too costly to compile. */
bool js_regex_compile(regex_t *regex, const char *pattern, size_t length, int flags);
