#include "src/base/line_reader.h"

#include <string.h>
#include <sys/socket.h>

bool line_starts_with(struct line line, const char *prefix)
{
    size_t size = strlen(prefix);
    return line.size >= size && memcmp(line.text, prefix, size) == 0;
}

static void drop_taken(struct line_reader *reader)
{
    buf_consume(&reader->input, reader->taken);
    reader->scanned -= reader->taken;
    reader->taken = 0;
}

void line_reader_add(struct line_reader *reader, const char *bytes, size_t size)
{
    drop_taken(reader);
    buf_add(&reader->input, bytes, size);
}

ssize_t line_reader_receive(struct line_reader *reader, int fd, size_t size)
{
    drop_taken(reader);
    ssize_t received = recv(fd, buf_reserve(&reader->input, size), size, MSG_DONTWAIT);
    if (received > 0)
        buf_commit(&reader->input, received);
    return received;
}

bool line_reader_next(struct line_reader *reader, struct line *line)
{
    const char *input = buf_str(&reader->input);
    size_t length = reader->input.length;
    const char *newline = memchr(input + reader->scanned, '\n', length - reader->scanned);
    size_t end = newline ? (size_t)(newline - input) : length;
    *line = (struct line){input + reader->taken, end - reader->taken};
    reader->scanned = newline ? end + 1 : end;
    if (newline)
        reader->taken = reader->scanned;
    return newline != NULL;
}

bool line_reader_has_unscanned(const struct line_reader *reader)
{
    return reader->scanned < reader->input.length;
}

void line_reader_trim(struct line_reader *reader)
{
    drop_taken(reader);
    if (reader->input.length == 0)
        line_reader_free(reader);
}

void line_reader_free(struct line_reader *reader)
{
    buf_free(&reader->input);
    *reader = (struct line_reader){0};
}
