/* An app as Kubernetes objects. */
#pragma once

#include "src/config/app_config.h"

struct kubernetes_app {
    const json_t *spec;
    struct app_config config;
    const char *image;
    const char *project; /* the folder on this machine that is the image's working folder */
    const char *name;    /* of the objects */
    int port;            /* 0 if none is known */
    bool is_job;
    struct strlist notes; /* what could not be carried over */
};

/* Appends to `objects`. Needs the members up to `project`; `taken` holds the names given so far. */
bool kubernetes_add_objects(struct kubernetes_app *app, json_t *objects, json_t *taken,
                            struct error *error);

json_t *kubernetes_container(struct kubernetes_app *app);
/* Whole seconds, rounded up, and at least one. */
json_t *kubernetes_seconds(int64_t ms);
