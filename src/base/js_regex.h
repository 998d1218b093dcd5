/* Regular expressions as PM2's users write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct js_regex;

/* `pattern` is without its slashes. NULL if it is invalid, or too large. */
struct js_regex *js_regex_compile(const char *pattern, size_t length, bool ignore_case);
/* A match that would take too long counts as none. */
bool js_regex_matches(const struct js_regex *regex, const char *text);
void js_regex_free(struct js_regex *regex);
