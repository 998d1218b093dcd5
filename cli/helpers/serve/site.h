/* Answers requests from the files of a folder. */
#pragma once

#include "cli/helpers/http/server.h"
#include "cli/helpers/serve/folder.h"

struct site {
    struct folder folder;
    const char *homepage; /* the file for "/" */
    bool is_spa;          /* the homepage also stands in for whatever is missing */
    bool lists_folders;
    const char *username; /* NULL when no login is needed */
    const char *password;
};

/* An http_handler_fn. */
struct http_reply site_answer(void *data, const struct http_request *request);
