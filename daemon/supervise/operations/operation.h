/*
 * A command under way: what it did, and what it waits to see before its outcome can be told.
 * Apps carry on without it, so one that is lost in a crash leaves nothing half done.
 *
 * Every function that takes an operation also takes NULL, for when nobody is asking.
 */
#pragma once

#include "daemon/decisions/progress.h"
#include "daemon/supervise/model/model.h"

struct operation {
    bool wait;          /* for readiness, not only for the exec */
    const char *status; /* for EXPECT_STATUS */
    json_t *changes;
    json_t *failures;
    struct strlist notices;
    json_t *notices_given;     /* the same as a set */
    struct release **releases; /* of the apps that it waited for */
    size_t release_count;
    struct intlist touched; /* instance ids */

    bool sealed;
    int holds;
    struct expectation *expectations;
    int total;
    int done_count;
    void (*done)(void *data);
    void *data;
};

struct operation *operation_new(bool wait, void (*done)(void *data), void *data);
/* All has been asked for. `done` is called, perhaps at once, when all of it has come about. */
void operation_seal(struct operation *operation);
/* Puts `done` off, for background work, until as many calls of operation_release(). Not NULL. */
void operation_hold(struct operation *operation);
void operation_release(struct operation *operation);
void operation_free(struct operation *operation);

/* `keys` may be NULL. */
void operation_note_change(struct operation *operation, const char *name, const char *action,
                           const struct strlist *keys);
void operation_notice(struct operation *operation, const char *format, ...) PRINTF_LIKE(2, 3);
void operation_fail(struct operation *operation, const char *name, const char *reason);
/* Takes over `ids`. */
void operation_expect(struct operation *operation, struct app *app, enum expected expected,
                      struct intlist *ids);
/* What it is waiting for at the moment. Allocated. */
char *operation_progress_text(const struct operation *operation);

/* How the apps tell all operations that wait for them. */
void operations_review(struct app *app);
void operations_note_failure(const struct instance *instance, const char *reason,
                             const struct strlist *last_lines);
void operations_fail_all(struct app *app, enum expected expected, const char *reason);
void operations_note_warning(const struct instance *instance, const char *text);
