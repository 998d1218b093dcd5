/* The checks of `pm doctor`. They change nothing, and start no daemon. */
#pragma once

#include "cli/client/client.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING,
    VERDICT_PROBLEM,
};

struct checkup {
    const json_t *daemon;    /* its answer to ping; NULL if none answers */
    const json_t *instances; /* with detail and env */
    const char *check;       /* the name of the check under way */
    json_t *findings;
    bool has_problem;
};

void finding(struct checkup *checkup, enum verdict verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Belongs to the last finding. */
void cure(struct checkup *checkup, const char *format, ...) PRINTF_LIKE(2, 3);

void check_home(struct checkup *checkup);
void check_disk(struct checkup *checkup);
void check_inotify(struct checkup *checkup);

void check_versions(struct checkup *checkup);
void check_descriptors(struct checkup *checkup);
void check_children(struct checkup *checkup);
void check_boot(struct checkup *checkup);
void check_apps(struct checkup *checkup);
