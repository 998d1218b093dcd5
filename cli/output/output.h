/* Data goes to stdout; sentences go to stderr, with any control characters in them spelled out. */
#pragma once

#include "src/base/json.h"

enum exit_code {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_MISUSE = 2,
};

/* -s: no notices, warnings or progress, and no table after a change. */
void output_set_silent(bool silent);
bool output_is_silent(void);
/* With --json, a command that fails without having printed JSON prints {"error": its errors}. */
void output_set_json(bool json);

void output_notice(const char *format, ...) PRINTF_LIKE(1, 2);
void output_warning(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns EXIT_FAILED. */
int output_error(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns EXIT_MISUSE. */
int output_misuse(const char *format, ...) PRINTF_LIKE(1, 2);
/* Lines that belong to the error above, such as an app's last output. */
void output_quote(const char *lines);
/* A line that whatever comes next replaces. Only on a terminal. NULL removes it. */
void output_progress(const char *text);

/* To stdout as it is. */
void output_data(const struct buf *data);
/* To stdout, as one line with any control characters spelled out. */
void output_line(const char *format, ...) PRINTF_LIKE(1, 2);
/* To stdout, on one line. */
void output_json(const json_t *value);

/* Ends the output. Returns `code`, or EXIT_FAILED if stdout could not be written. */
int output_finish(int code);
