#pragma once

/* By the file name's extension. */
const char *content_type(const char *path);
