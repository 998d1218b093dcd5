/* Small questions about strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
/* Whether `text` is in `list`, which ends in NULL. */
bool text_among(const char *text, const char *const *list);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* The whole of `text` as a decimal integer. */
bool text_to_int(const char *text, int64_t *value);
/* The length of the valid UTF-8 character at `bytes`, or 0. */
size_t text_utf8_length(const char *bytes, size_t size);
/* FNV-1a: stable across versions, so it may be stored. */
uint64_t text_hash(const void *bytes, size_t size);
