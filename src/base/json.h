/*
 * JSON whose strings may hold any bytes, as paths, arguments and environments do.
 *
 * In memory a string holds the raw bytes. In JSON text, a byte that is not part of valid UTF-8
 * stands as the private-use character U+10FF00 plus that byte. So make strings with json_text()
 * or json_put_str(), and convert with json_write() and json_read(): jansson's own json_string(),
 * json_pack("s") and json_dumps() refuse such bytes.
 */
#pragma once

#include "src/base/buf.h"
#include "src/base/error.h"
#include "src/base/strlist.h"

#include <jansson.h>
#include <stdint.h>

/* NULL gives null. */
json_t *json_text(const char *bytes);
json_t *json_from_strlist(const struct strlist *list);

/* Takes over `value`. */
void json_put(json_t *object, const char *key, json_t *value);
/* NULL puts nothing. */
void json_put_str(json_t *object, const char *key, const char *bytes);
void json_put_int(json_t *object, const char *key, int64_t value);
void json_put_bool(json_t *object, const char *key, bool value);

/* A member that is missing or of another type gives NULL, or the fallback. */
const char *json_get_str(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key, int64_t fallback);
bool json_get_bool(const json_t *object, const char *key, bool fallback);

/* Appends the value in compact form, on one line. */
void json_write(struct buf *out, const json_t *value);
void json_write_string(struct buf *out, const char *bytes, size_t size);
void json_write_int(struct buf *out, int64_t value);
/* Reads one value of any type. */
json_t *json_read(const char *text, size_t size, struct error *error);
