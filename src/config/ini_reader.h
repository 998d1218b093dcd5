/* inih, with whole lines, whole section names and line numbers. */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

struct ini_visitor {
    /* Either may refuse its line, and reading goes on. A refused section's keys are skipped. */
    bool (*section)(void *data, const char *name, int line, struct error *error);
    bool (*entry)(void *data, const char *key, const char *value, int line, struct error *error);
};

/* `text` is clean (config_text.h). Adds "LABEL:LINE: cause" for each bad line. */
bool ini_read(const char *label, const char *text, const struct ini_visitor *visitor, void *data,
              struct strlist *errors);

/* Where a comment starts in a value: at ; or # after a space, outside quotes. Or NULL. */
const char *ini_comment(const char *value);
/* The value less its comment and the spaces before that. Allocated. */
char *ini_without_comment(const char *value);
/* Removes, in place, quotes that enclose all of the value. Says whether there were any. */
bool ini_unquote(char *value);
