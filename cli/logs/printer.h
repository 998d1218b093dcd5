/* The forms in which `pm logs` prints a line. */
#pragma once

#include "cli/logs/follower.h"

enum log_style {
    LOG_STYLE_LABELLED, /* ID|NAME | text */
    LOG_STYLE_RAW,
    LOG_STYLE_JSON,
    LOG_STYLE_KEYS, /* key=value */
};

struct log_printer {
    enum log_style style;
    const char *timestamp; /* a date format, or NULL */
    const char *highlight; /* or NULL */
    bool to_terminal;
    bool colour;

    const struct log_origin *last_origin;
    bool mid_line;
    size_t label_width;
    struct buf label; /* of `last_origin` */
    struct buf time;  /* of this batch */
    struct buf output;
    int output_fd;
};

void log_printer_line(struct log_printer *printer, const struct log_origin *origin,
                      const char *line, size_t size);
/* Ends the program if the output cannot be written: quietly, if that is because nobody reads it. */
void log_printer_flush(struct log_printer *printer);
void log_printer_free(struct log_printer *printer);
