/* Turns what an instance printed into the text of its logs, and knows which logs those are. */
#pragma once

#include "daemon/io/log/sink.h"
#include "src/config/app_config.h"

/* The stream's own log, and the combined one. */
#define LOG_OUTPUT_SINKS 2

/* What an instance's two outputs have in common. It keeps nothing of the config it came from. */
struct log_source {
    char *app_name;
    char *date_format; /* NULL for none */
    char *json_ending; /* NULL unless the lines are JSON */
    char *recent;      /* the end of stderr, or else of stdout */
    uint16_t recent_size;
    bool recent_is_error;
};

struct log_output {
    struct log_source *source;
    struct log_sink *sinks[LOG_OUTPUT_SINKS]; /* NULL for none */
    struct log_writer writers[LOG_OUTPUT_SINKS];
    bool is_error;
};

struct log_formatted {
    struct log_text *text; /* NULL if the input goes to the logs as it is */
    size_t stamp;          /* the length of the time stamp before each line */
    size_t taken;          /* how much of the input: at least its first line */
};

void log_source_init(struct log_source *source, const struct app_config *config, int id);
void log_source_free(struct log_source *source);
void log_source_remember(struct log_source *source, bool is_error, const char *text, size_t size);
void log_source_recent_lines(const struct log_source *source, size_t most, struct strlist *lines);
void log_source_forget_recent(struct log_source *source);

void log_output_attach(struct log_output *output, int which, const char *path,
                       struct log_rotation rotation, bool inherited);
void log_output_detach(struct log_output *output);
/* Also remembers what it takes as the source's recent lines. */
struct log_formatted log_output_format(struct log_output *output, const char *text, size_t size);
/* How much is worth offering to log_output_format() at once. */
size_t log_output_batch_size(const struct log_output *output);
/* Whether writing half a line now is likely to leave it in two pieces for good. */
bool log_output_needs_whole_lines(const struct log_output *output);
/* Gives the memory for formatting back. */
void log_outputs_rest(void);
