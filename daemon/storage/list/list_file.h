/* The apps as they are kept on disk: in the stored list, and in the snapshot that `save` writes. */
#pragma once

#include "daemon/storage/records.h"
#include "daemon/supervise/model/model.h"

#define LIST_FILE_NAME "apps.jsonl"
#define SNAPSHOT_FILE_NAME "snapshot.jsonl"

/* An app that is being deleted, or NULL, is written as gone. */
void list_file_add_app(struct buf *out, enum record_file file, const char *name, struct app *app);
/* It changes whenever the app's record would, and is much cheaper to make. */
uint64_t list_file_app_hash(const struct app *app);
/* The whole file. Returns how many apps it has. */
size_t list_file_add_all(struct buf *out, enum record_file file);

/*
 * An array of {spec, env, instances: [[id, index, enabled]...]} with what could be read. If that is
 * not everything, `problem` says why; or else it is empty.
 */
json_t *list_file_parse(const struct buf *text, struct error *problem);
/*
 * The same for the file at `path`, whose reading gave `text` and the errno `cause`; NULL if there
 * is none. A damaged one is set aside, and `notice` tells the user.
 */
json_t *list_file_take(const char *path, const struct buf *text, int cause, struct error *notice);
