/* The text of the unit that `pm startup` installs. */
#pragma once

#include "src/base/buf.h"
#include "src/base/error.h"

#include <sys/types.h>

/* The first line, by which pm knows a unit that it may replace or remove. */
#define UNIT_MARK "# Written by `pm startup`. Make changes with `systemctl edit`.\n"

struct unit {
    const char *user;
    uid_t uid;
    const char *home;
    const char *pm;
    const char *pmd;
    const char *apps_folder; /* or NULL */
};

/* Copies `template`, with the settings that depend on `unit` replaced. */
bool unit_render(struct buf *out, const char *template, const struct unit *unit,
                 struct error *error);

/* NAME.service, with the bytes that a unit's name cannot hold escaped. Allocated. */
char *unit_file_name(const char *name);
