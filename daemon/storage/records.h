/*
 * The format of the journal, the stored list and the snapshot: JSON lines.
 *
 *     {"format":"pm-list","version":1}
 *     {"key":"env:1f0c...","variables":{...}}
 *     {"key":"app:web",...}
 *     {}
 *     {"key":"app:web","gone":true}
 *     {}
 *
 * The last record with a key wins, so a change appends only itself. "{}" commits the lines before
 * it: a write that was cut short counts for nothing. Readers ignore members that they do not know.
 */
#pragma once

#include "daemon/supervise/model/release.h"
#include "src/base/json_member.h"

enum record_file {
    RECORDS_JOURNAL,
    RECORDS_LIST,
    RECORDS_SNAPSHOT
};

/* Starts the file afresh, so that environments are written again. */
void records_begin_file(struct buf *out, enum record_file file);
void records_commit(struct buf *out);

void record_begin(struct buf *out, const char *kind, const char *name);
void record_begin_numbered(struct buf *out, const char *kind, int number);
void record_end(struct buf *out);
void record_end_as_gone(struct buf *out);
/* Writes its record unless this file has it already. */
void records_add_caller(struct buf *out, enum record_file file, struct caller_env *caller);

/* The current records of a text, which must outlive them. */
struct records {
    int version;
    struct record_line *lines;
    bool damaged; /* some lines were unreadable or uncommitted, and are left out */
};

/* False if it is not such a file, or of a later version. `verify` also parses outdated lines. */
bool records_read(struct records *records, const struct buf *text, enum record_file file,
                  bool verify, struct error *error);
void records_free(struct records *records);
/* A new reference, or NULL. */
json_t *records_find(const struct records *records, const char *kind, const char *name);
/* `visit` gets each record of that kind, and the rest of its key. */
void records_visit(const struct records *records, const char *kind,
                   void (*visit)(void *data, const char *name, json_t *record), void *data);
/* The environment that a record's "env" member names; a new reference, or NULL. */
struct caller_env *records_find_caller(const struct records *records, const json_t *record);
