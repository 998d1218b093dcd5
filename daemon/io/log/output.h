/* Turns what an instance printed into the text of its logs, and hands that to their sinks. */
#pragma once

#include "daemon/io/log/writer.h"
#include "src/config/app_config.h"

/* What an instance's two outputs have in common. It keeps nothing of the config it came from. */
struct log_source {
    char *date_format; /* NULL for none */
    char *json_ending; /* NULL unless the lines are JSON */
    void *owner;       /* NULL once nobody counts what is dropped */
    char *recent;      /* the end of stderr, or else of stdout */
    uint16_t recent_size;
    bool recent_is_error;
};

struct log_output {
    struct log_source *source;
    struct log_writer writers[2]; /* the stream's own log, and the combined one */
    bool is_error;
};

void log_outputs_init(void (*dropped)(void *owner, size_t size));

void log_source_init(struct log_source *source, const struct app_config *config, int id);
void log_source_free(struct log_source *source);
void log_source_recent_lines(const struct log_source *source, size_t most, struct strlist *lines);
void log_source_forget_recent(struct log_source *source);

void log_output_init(struct log_output *output, struct log_source *source, bool is_error,
                     bool inherited);
/* Returns how much of the text it took: at least its first line. */
size_t log_output_write(struct log_output *output, const char *text, size_t size);
void log_output_count_dropped(const struct log_output *output, size_t size);
/* Whether a slow reader has yet to take some of what was written. */
bool log_output_is_waiting(struct log_output *output);
size_t log_output_backlog(const struct log_output *output);
/* How much is worth offering to log_output_write() now. */
size_t log_output_batch_size(const struct log_output *output);
/* Whether writing half a line now is likely to leave it in two pieces for good. */
bool log_output_needs_whole_lines(const struct log_output *output);
/* Gives the memory for formatting back. */
void log_outputs_rest(void);
