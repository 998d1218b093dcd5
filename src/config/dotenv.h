/* Files of KEY=value lines, as the dotenv package reads them. Nothing in them is expanded. */
#pragma once

#include "src/base/json.h"

/* Lays the variables over the object `variables`. The error starts with "LINE: ". */
bool dotenv_parse(const char *text, size_t size, json_t *variables, struct error *error);
/* The error names the file and line. After a failure, errno is ENOENT only if it is missing. */
bool dotenv_load(const char *path, json_t *variables, struct error *error);
