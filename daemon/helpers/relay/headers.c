#include "daemon/helpers/relay/headers.h"

#include <ctype.h>
#include <inttypes.h>

#define INDEX_DIGITS_MAX 9

static void add_start_line(struct buf *out, const struct http_head *head)
{
    buf_add(out, head->all.start, head->all.length - head->fields.length);
}

static void add_field(struct buf *out, const char *name, struct span value)
{
    buf_add_str(out, name);
    buf_add(out, ": ", 2);
    buf_add(out, value.start, value.length);
    buf_add(out, "\r\n", 2);
}

static bool claims_origin(const struct http_field *field)
{
    static const char family[] = "x-forwarded-";
    struct http_field start = {.name = {field->name.start, sizeof family - 1}};
    return (field->name.length >= start.name.length && http_field_is(&start, family)) ||
           http_field_is(field, "x-real-ip") || http_field_is(field, "forwarded");
}

/* After that upgrade, requests would pass unread. A client does without it. */
static bool offers_http2(const struct http_field *field)
{
    if (!http_field_is(field, "upgrade"))
        return false;
    for (struct span rest = field->value; rest.length > 0;)
        if (span_starts_with(span_trim(span_cut(&rest, ',')), "h2"))
            return true;
    return false;
}

void headers_forward(struct buf *out, const struct http_head *head, const char *address,
                     bool trusted)
{
    add_start_line(out, head);
    struct http_field field;
    for (struct span rest = head->fields; http_next_field(&rest, &field);)
        if (trusted || !(claims_origin(&field) || offers_http2(&field)))
            buf_add(out, field.line.start, field.line.length);
    struct span client = {address, strlen(address)};
    if (!trusted || http_find_field(head, "x-forwarded-for").length == 0)
        add_field(out, "X-Forwarded-For", client);
    if (!trusted) {
        add_field(out, "X-Real-IP", client);
        buf_add_str(out, "X-Forwarded-Proto: http\r\n");
        buf_add_str(out, strchr(address, ':') ? "Forwarded: for=\"[" : "Forwarded: for=");
        buf_add_str(out, address);
        buf_add_str(out, strchr(address, ':') ? "]\";proto=http\r\n" : ";proto=http\r\n");
        struct span host = http_find_field(head, "host");
        if (host.length > 0)
            add_field(out, "X-Forwarded-Host", host);
    }
    buf_add(out, "\r\n", 2);
}

/* In "a=1; b=2". */
static struct span find_parameter(struct span list, const char *name)
{
    while (list.length > 0) {
        struct span value = span_trim(span_cut(&list, ';'));
        if (span_is(span_cut(&value, '='), name))
            return value;
    }
    return list;
}

/* Some proxies add the client's port, which differs from one connection to the next. */
static struct span without_port(struct span address)
{
    if (memchr(address.start, ']', address.length))
        return span_cut(&address, ']');
    struct span rest = address, host = span_cut(&rest, ':');
    return memchr(rest.start, ':', rest.length) ? address : host;
}

struct span headers_forwarded_address(const struct http_head *head)
{
    struct span list = http_find_field(head, "x-forwarded-for");
    if (list.length == 0)
        list = http_find_field(head, "x-real-ip");
    if (list.length > 0)
        return without_port(span_trim(span_cut(&list, ',')));
    list = http_find_field(head, "forwarded");
    return without_port(find_parameter(span_cut(&list, ','), "for"));
}

bool headers_authenticate_connection(const struct http_head *head)
{
    struct span value = http_find_field(head, "authorization");
    return span_starts_with(value, "NTLM") || span_starts_with(value, "Negotiate");
}

int64_t headers_read_cookie(const struct http_head *head, const char *name)
{
    struct http_field field;
    struct span digits = {0};
    for (struct span rest = head->fields; digits.length == 0 && http_next_field(&rest, &field);)
        if (http_field_is(&field, "cookie"))
            digits = find_parameter(field.value, name);
    if (digits.length == 0 || digits.length > INDEX_DIGITS_MAX)
        return -1;
    int64_t index = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (!isdigit((unsigned char)digits.start[i]))
            return -1;
        index = index * 10 + (digits.start[i] - '0');
    }
    return index;
}

void headers_set_cookie(struct buf *out, const struct http_head *head, const char *name,
                        int64_t index)
{
    add_start_line(out, head);
    buf_printf(out, "Set-Cookie: %s=%" PRId64 "; Path=/; HttpOnly; SameSite=Lax\r\n", name, index);
    buf_add(out, head->fields.start, head->fields.length);
}

bool headers_remove_close(struct buf *copy, const struct http_head *head)
{
    static const char version[] = "HTTP/1.1\r\n", line[] = "\nConnection: close\r";
    size_t start_line = head->all.length - head->fields.length;
    char *found = memmem(copy->data, copy->length, line, strlen(line));
    if (!found || !memmem(head->all.start, start_line, version, strlen(version)))
        return false;
    copy->length -= strlen(line);
    memmove(found, found + strlen(line), copy->data + copy->length - found + 1);
    return true;
}

void headers_add_close(struct buf *out, const struct http_head *head)
{
    add_start_line(out, head);
    struct http_field field;
    for (struct span rest = head->fields; http_next_field(&rest, &field);)
        if (!http_field_is(&field, "connection") && !http_field_is(&field, "keep-alive"))
            buf_add(out, field.line.start, field.line.length);
    buf_add_str(out, "Connection: close\r\n\r\n");
}
