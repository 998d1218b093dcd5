#include "daemon/helpers/relay/http_framing.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define LINE_LENGTH_MAX ((size_t)32 * 1024)
#define UNANSWERED_MAX 64
#define LENGTH_DIGITS_MAX 15

struct span {
    const char *start;
    size_t length;
};

static bool span_is(struct span span, const char *text)
{
    return span.length == strlen(text) && strncasecmp(span.start, text, span.length) == 0;
}

static bool span_starts_with(struct span span, const char *text)
{
    return span.length >= strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

/* Returns what precedes the separator, and leaves in `rest` what follows it. */
static struct span span_cut(struct span *rest, char separator)
{
    const char *found = memchr(rest->start, separator, rest->length);
    struct span first = {rest->start, found ? (size_t)(found - rest->start) : rest->length};
    size_t used = first.length + (found != NULL);
    *rest = (struct span){rest->start + used, rest->length - used};
    return first;
}

static struct span span_trim(struct span span)
{
    while (span.length > 0 && isblank((unsigned char)*span.start))
        span = (struct span){span.start + 1, span.length - 1};
    while (span.length > 0 && isblank((unsigned char)span.start[span.length - 1]))
        span.length--;
    return span;
}

static bool span_to_number(struct span span, unsigned base, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < span.length; i++) {
        int c = tolower((unsigned char)span.start[i]);
        if (!(base == 16 ? isxdigit(c) : isdigit(c)))
            return false;
        *number = *number * base + (isdigit(c) ? c - '0' : c - 'a' + 10);
    }
    return span.length > 0 && span.length <= LENGTH_DIGITS_MAX;
}

static bool begin_message(struct http_stream *stream, struct span version)
{
    stream->part = HTTP_HEADERS;
    stream->has_length = stream->chunked = false;
    stream->remaining = 0;
    stream->persistent = span_is(version, "HTTP/1.1");
    return stream->persistent || span_is(version, "HTTP/1.0");
}

static bool read_request_line(struct http_framing *http, struct span line)
{
    if (line.length == 0)
        return http->recognized;
    if (span_starts_with(line, "CONNECT ") || http->unanswered == UNANSWERED_MAX)
        return false;
    http->head_requests |= (uint64_t)span_starts_with(line, "HEAD ") << http->unanswered++;
    http->recognized = true;
    span_cut(&line, ' ');
    span_cut(&line, ' ');
    return begin_message(&http->request, line);
}

static bool read_status_line(struct http_framing *http, struct span line)
{
    struct span version = span_cut(&line, ' ');
    struct span digits = span_cut(&line, ' ');
    uint64_t status;
    if (http->unanswered == 0 || digits.length != 3 || !span_to_number(digits, 10, &status))
        return false;
    http->response.status = (int)status;
    return begin_message(&http->response, version);
}

static bool read_header(struct http_framing *http, struct http_stream *stream, struct span line)
{
    struct span name = span_cut(&line, ':');
    if (span_trim(name).length != name.length)
        return false;
    if (span_is(name, "content-length") || span_is(name, "transfer-encoding")) {
        if (stream->has_length || stream->chunked)
            return false;
        stream->has_length = span_is(name, "content-length");
        stream->chunked = !stream->has_length;
        return stream->chunked ? span_is(span_trim(line), "chunked")
                               : span_to_number(span_trim(line), 10, &stream->remaining);
    }
    while (span_is(name, "connection") && line.length > 0) {
        struct span option = span_trim(span_cut(&line, ','));
        http->closing |= span_is(option, "close");
        stream->persistent |= span_is(option, "keep-alive");
    }
    return true;
}

static void end_message(struct http_framing *http, struct http_stream *stream)
{
    stream->part = HTTP_START_LINE;
    if (stream == &http->response) {
        http->unanswered--;
        http->head_requests >>= 1;
    }
}

static void end_headers(struct http_framing *http, struct http_stream *stream)
{
    bool response = stream == &http->response;
    if (response && stream->status < 200) {
        http->upgraded = stream->status == 101;
        stream->part = HTTP_START_LINE;
        return;
    }
    http->closing |= !stream->persistent;
    bool bodiless =
        response && ((http->head_requests & 1) || stream->status == 204 || stream->status == 304);
    if (!bodiless && stream->chunked)
        stream->part = HTTP_CHUNK_SIZE;
    else if (!bodiless && stream->remaining > 0)
        stream->part = HTTP_BODY;
    else if (!bodiless && response && !stream->has_length)
        stream->part = HTTP_BODY_TO_CLOSE;
    else
        end_message(http, stream);
}

static bool read_line(struct http_framing *http, struct http_stream *stream, struct span line)
{
    if (line.length < 2 || line.start[line.length - 2] != '\r')
        return false;
    line.length -= 2;
    switch (stream->part) {
    case HTTP_START_LINE:
        return stream == &http->request ? read_request_line(http, line)
                                        : read_status_line(http, line);
    case HTTP_HEADERS:
        if (line.length > 0)
            return read_header(http, stream, line);
        end_headers(http, stream);
        return true;
    case HTTP_CHUNK_SIZE:
        if (!span_to_number(span_cut(&line, ';'), 16, &stream->remaining))
            return false;
        stream->part = stream->remaining > 0 ? HTTP_CHUNK : HTTP_TRAILERS;
        return true;
    case HTTP_CHUNK_END:
        stream->part = HTTP_CHUNK_SIZE;
        return line.length == 0;
    default:
        if (line.length == 0)
            end_message(http, stream);
        return true;
    }
}

/* These two return how many bytes they used. */
static size_t pass_line(struct http_framing *http, struct http_stream *stream, const char *bytes,
                        size_t size)
{
    const char *end = memchr(bytes, '\n', size);
    size_t used = end ? (size_t)(end - bytes) + 1 : size;
    if (stream->line.length + used > LINE_LENGTH_MAX) {
        http->opaque = true;
    } else if (end && stream->line.length == 0) {
        http->opaque = !read_line(http, stream, (struct span){bytes, used});
    } else {
        buf_add(&stream->line, bytes, used);
        if (end) {
            struct span line = {stream->line.data, stream->line.length};
            http->opaque = !read_line(http, stream, line);
            buf_free(&stream->line);
        }
    }
    return used;
}

static size_t pass_body(struct http_framing *http, struct http_stream *stream, size_t size)
{
    size_t used = size < stream->remaining ? size : stream->remaining;
    stream->remaining -= used;
    if (stream->remaining == 0 && stream->part == HTTP_CHUNK)
        stream->part = HTTP_CHUNK_END;
    else if (stream->remaining == 0)
        end_message(http, stream);
    return used;
}

static void pass(struct http_framing *http, struct http_stream *stream, const char *bytes,
                 size_t size)
{
    http->spoken = true;
    while (size > 0 && !http->opaque && !http->upgraded && stream->part != HTTP_BODY_TO_CLOSE) {
        size_t used = stream->part == HTTP_BODY || stream->part == HTTP_CHUNK
                          ? pass_body(http, stream, size)
                          : pass_line(http, stream, bytes, size);
        bytes += used;
        size -= used;
    }
    if (http->opaque)
        http_framing_free(http);
}

void http_framing_from_client(struct http_framing *http, const char *bytes, size_t size)
{
    pass(http, &http->request, bytes, size);
}

void http_framing_from_server(struct http_framing *http, const char *bytes, size_t size)
{
    http->opaque |= !http->recognized;
    pass(http, &http->response, bytes, size);
}

static bool is_between_messages(const struct http_stream *stream)
{
    return stream->part == HTTP_START_LINE && stream->line.length == 0;
}

enum http_phase http_framing_phase(const struct http_framing *http)
{
    if (!http->spoken)
        return HTTP_SILENT;
    if (http->upgraded)
        return HTTP_UPGRADED;
    if (http->opaque || !http->recognized)
        return HTTP_OPAQUE;
    if (http->unanswered > 0 || !is_between_messages(&http->request) ||
        !is_between_messages(&http->response))
        return HTTP_BUSY;
    return http->closing ? HTTP_FINISHED : HTTP_BETWEEN;
}

bool http_framing_awaits_response(const struct http_framing *http)
{
    return http_framing_phase(http) == HTTP_BUSY && is_between_messages(&http->request);
}

void http_framing_free(struct http_framing *http)
{
    buf_free(&http->request.line);
    buf_free(&http->response.line);
}
