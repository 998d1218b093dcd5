#include "daemon/helpers/relay/http.h"

#include <ctype.h>

/* What is known of the bytes of a body while the parser goes through them. */
struct pass {
    struct http_reader *reader;
    const char *checked;
    bool malformed;
};

bool http_next_field(struct span *fields, struct http_field *field)
{
    const char *start = fields->start;
    struct span line = span_cut(fields, '\n');
    field->line = (struct span){start, fields->start - start};
    field->name = span_cut(&line, ':');
    field->value = span_trim(line);
    return fields->length > 0;
}

bool http_field_is(const struct http_field *field, const char *name)
{
    if (field->name.length != strlen(name))
        return false;
    for (size_t i = 0; i < field->name.length; i++) {
        int c = tolower((unsigned char)field->name.start[i]);
        if ((c == '_' ? '-' : c) != name[i])
            return false;
    }
    return true;
}

struct span http_find_field(const struct http_head *head, const char *name)
{
    struct http_field field;
    for (struct span rest = head->fields; http_next_field(&rest, &field);)
        if (http_field_is(&field, name))
            return field.value;
    return (struct span){"", 0};
}

/* Around a request's chunks, every line ends in CRLF and none is folded. */
static void check_framing(struct pass *pass, const char *end)
{
    struct http_reader *reader = pass->reader;
    for (; reader->parser.type == HTTP_REQUEST && pass->checked < end; pass->checked++) {
        char c = *pass->checked;
        pass->malformed |= (reader->last == '\r') != (c == '\n') ||
                           (reader->chunk_ended && c != '\r') ||
                           (reader->last == '\n' && (c == ' ' || c == '\t'));
        reader->chunk_ended = false;
        reader->last = c;
    }
}

static int on_body(http_parser *parser, const char *bytes, size_t size)
{
    struct pass *pass = parser->data;
    check_framing(pass, bytes);
    pass->checked = bytes + size;
    pass->reader->last = 0;
    pass->reader->chunk_ended = parser->content_length == 0;
    return 0;
}

static int on_headers_complete(http_parser *parser)
{
    const struct pass *pass = parser->data;
    unsigned status = parser->status_code;
    return pass->reader->bodiless || status / 100 == 1 || status == 204 || status == 304;
}

static int on_message_complete(http_parser *parser)
{
    const struct pass *pass = parser->data;
    pass->reader->complete = true;
    http_parser_pause(parser, 1);
    return 0;
}

static ssize_t parse(struct pass *pass, struct span bytes)
{
    static const http_parser_settings settings = {.on_headers_complete = on_headers_complete,
                                                  .on_body = on_body,
                                                  .on_message_complete = on_message_complete};
    http_parser *parser = &pass->reader->parser;
    parser->data = pass;
    size_t used = http_parser_execute(parser, &settings, bytes.start, bytes.length);
    parser->data = NULL;
    return parser->http_errno == HPE_OK || parser->http_errno == HPE_PAUSED ? (ssize_t)used : -1;
}

ssize_t http_read_body(struct http_reader *reader, struct span bytes)
{
    if (reader->complete || bytes.length == 0)
        return 0;
    struct pass pass = {reader, bytes.start, false};
    ssize_t used = parse(&pass, bytes);
    if (used > 0)
        check_framing(&pass, bytes.start + used);
    return pass.malformed ? -1 : used;
}

static enum http_result find_head(struct http_reader *reader, struct span bytes,
                                  struct http_head *head)
{
    const char *end = bytes.start + (bytes.length < HTTP_HEAD_MAX ? bytes.length : HTTP_HEAD_MAX);
    for (const char *at = bytes.start + reader->scanned; (at = memchr(at, '\n', end - at));) {
        size_t length = ++at - bytes.start;
        if (length >= 3 && (at[-2] == '\n' || (at[-2] == '\r' && at[-3] == '\n'))) {
            head->all = head->fields = (struct span){bytes.start, length};
            span_cut(&head->fields, '\n');
            return HTTP_READ;
        }
    }
    reader->scanned = end - bytes.start;
    return bytes.length < HTTP_HEAD_MAX ? HTTP_PARTIAL : HTTP_TOO_LARGE;
}

static enum http_result parse_head(struct http_reader *reader, enum http_parser_type type,
                                   struct span start_line, struct http_head *head)
{
    struct pass pass = {.reader = reader};
    http_parser_set_max_header_size(2 * HTTP_HEAD_MAX);
    http_parser_init(&reader->parser, type);
    if (parse(&pass, start_line) < 0 || parse(&pass, head->fields) != (ssize_t)head->fields.length)
        return HTTP_REFUSED;
    head->status = reader->parser.status_code;
    head->keep_alive = http_should_keep_alive(&reader->parser);
    head->upgrade = reader->parser.upgrade;
    return HTTP_READ;
}

/* The library knows only a fixed list of methods, so it is not shown this line. */
static enum http_result read_request_line(struct span bytes, struct http_head *head, bool *old)
{
    static const char version[] = " HTTP/1.1\r\n";
    const unsigned char *at = (const unsigned char *)bytes.start, *end = at + bytes.length;
    while (at < end && (isupper(*at) || *at == '-' || *at == '_'))
        at++;
    head->method = (struct span){bytes.start, (const char *)at - bytes.start};
    if (at == end)
        return HTTP_UNDECIDED;
    if (head->method.length == 0 || *at++ != ' ' || (at < end && *at == ' '))
        return HTTP_FOREIGN;
    while (at<end && * at> ' ')
        at++;
    for (const char *expected = version; *expected; expected++, at++) {
        if (at == end)
            return HTTP_UNDECIDED;
        if (expected[1] == '\r' && *at == '0')
            *old = true;
        else if (*at != (unsigned char)*expected)
            return HTTP_FOREIGN;
    }
    return HTTP_READ;
}

static bool is_plain_field(const struct http_field *field)
{
    struct span line = field->line, name = field->name;
    return name.length > 0 && name.start[name.length] == ':' &&
           memchr(line.start, '\r', line.length) == line.start + line.length - 2 &&
           !memchr(line.start, '\0', line.length) && !memchr(name.start, ' ', name.length) &&
           !memchr(name.start, '\t', name.length);
}

static bool has_one_reading(struct span fields, bool old)
{
    int framings = 0;
    struct http_field field;
    while (http_next_field(&fields, &field)) {
        if (!is_plain_field(&field))
            return false;
        bool coding = http_field_is(&field, "transfer-encoding");
        if (!coding && !http_field_is(&field, "content-length"))
            continue;
        if (framings++ > 0 || memchr(field.name.start, '_', field.name.length) ||
            memchr(field.line.start, '\t', field.line.length) || field.value.length == 0 ||
            (coding && (old || !span_is(field.value, "chunked"))))
            return false;
    }
    return span_is(field.line, "\r\n");
}

enum http_result http_read_request(struct http_reader *reader, struct span bytes,
                                   struct http_head *head)
{
    bool old = false;
    enum http_result result = read_request_line(bytes, head, &old);
    if (result == HTTP_UNDECIDED && bytes.length >= HTTP_HEAD_MAX)
        return HTTP_TOO_LARGE;
    if (result == HTTP_READ)
        result = find_head(reader, bytes, head);
    if (result != HTTP_READ)
        return result;
    if (!has_one_reading(head->fields, old))
        return HTTP_REFUSED;
    const char *line = old ? "PUT / HTTP/1.0\r\n" : "PUT / HTTP/1.1\r\n";
    return parse_head(reader, HTTP_REQUEST, (struct span){line, strlen(line)}, head);
}

enum http_result http_read_response(struct http_reader *reader, struct span bytes, bool to_head,
                                    struct http_head *head)
{
    if (memcmp(bytes.start, "HTTP/", bytes.length < 5 ? bytes.length : 5) != 0)
        return HTTP_REFUSED;
    enum http_result result = find_head(reader, bytes, head);
    if (result != HTTP_READ)
        return result;
    reader->bodiless = to_head;
    struct span line = {bytes.start, head->all.length - head->fields.length};
    return parse_head(reader, HTTP_RESPONSE, line, head);
}
