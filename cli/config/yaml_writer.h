#pragma once

#include "src/base/json.h"

/* Appends each of `documents` in block style. False if a string is not UTF-8. */
bool yaml_write_documents(struct buf *out, const json_t *documents);
