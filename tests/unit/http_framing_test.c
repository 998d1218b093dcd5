#include "daemon/helpers/relay/http.h"
#include "src/base/alloc.h"
#include "src/base/ip_range.h"
#include "tests/unit/unit.h"

#define POST "POST / HTTP/1.1\r\n"
#define CHUNKED "Transfer-Encoding: Chunked\r\n\r\n"

static struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static enum http_result read_head(const char *text)
{
    return http_read_request(&(struct http_reader){0}, span_of(text), &(struct http_head){0});
}

/* What follows the message, or NULL if it is refused or has not ended. */
static const char *after(const char *text)
{
    struct http_reader reader = {0};
    struct http_head head;
    enum http_result result = strncmp(text, "HTTP/", 5) == 0
                                  ? http_read_response(&reader, span_of(text), false, &head)
                                  : http_read_request(&reader, span_of(text), &head);
    if (result != HTTP_READ)
        return NULL;
    ssize_t size = http_read_body(&reader, span_of(text + head.all.length));
    return size >= 0 && reader.complete ? text + head.all.length + size : NULL;
}

static void a_message_ends_with_its_last_byte(UNUSED void **state)
{
    static const char *const messages[] = {
        "QUERY * HTTP/1.0\r\n\r\nnext",
        POST "content-length:  2 \r\n\r\noknext",
        POST CHUNKED "A;x=y\r\n0\r\n\r\n12345\r\n0\r\nSum: 1\r\n\r\nnext",
        POST "Connection: upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\noknext",
        "HTTP/1.1 304\r\nContent-Length: 9\r\n\r\nnext",
        "HTTP/1.1 204 No Content\r\n\r\nnext",
        "HTTP/1.1 200 OK\nContent-Length: 2\n\noknext",
    };
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        if (after(messages[i]) != strstr(messages[i], "next"))
            fail_msg("%s", messages[i]);
    assert_null(after("HTTP/1.1 200 OK\r\n\r\na body that ends when the connection does"));
}

static void framing_with_two_readings_is_refused(UNUSED void **state)
{
    static const char *const requests[] = {
        POST "Content-Length: 5\r\n" CHUNKED "0\r\n\r\n",
        POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\na",
        POST "Content-Length: +1\r\n\r\na",
        POST "Content-Length: 0 1\r\n\r\na",
        POST "Content-Length:\r\n\r\n",
        POST "Content-Length : 1\r\n\r\na",
        POST "Content_Length: 1\r\n\r\na",
        POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        POST "A: b\r\n Content-Length: 1\r\n\r\na",
        POST "A: b\nContent-Length: 1\r\n\r\na",
        POST "A: b\rContent-Length: 1\r\n\r\na",
        POST "A: b\r\n\n",
        "POST / HTTP/1.0\r\n" CHUNKED "0\r\n\r\n",
        POST CHUNKED "1;\nb\r\na\r\n0\r\n\r\n",
        POST CHUNKED "1\r\nabc0\r\n\r\n",
        POST CHUNKED "0\r\nA: b\r\n \r\n\r\n",
        POST CHUNKED "0\r\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (after(requests[i]))
            fail_msg("%s", requests[i]);
}

static void other_protocols_are_told_apart(UNUSED void **state)
{
    assert_int_equal(read_head("GET /a HTT"), HTTP_UNDECIDED);
    assert_int_equal(read_head(POST "Ho"), HTTP_PARTIAL);
    assert_int_equal(read_head("GET key\r\n"), HTTP_FOREIGN);
    assert_int_equal(read_head("\x16\x03\x01"), HTTP_FOREIGN);
    assert_int_equal(read_head("PRI * HTTP/2.0\r\n\r\n"), HTTP_FOREIGN);
}

static void ranges_hold_their_addresses(UNUSED void **state)
{
    assert_true(ip_range_contains("172.16.0.0/12", "172.31.255.1"));
    assert_false(ip_range_contains("172.16.0.0/12", "172.32.0.1"));
    assert_true(ip_range_contains("fd00::/8", "fd12::1"));
    assert_false(ip_range_contains("::/0", "10.0.0.1"));
    assert_false(ip_range_contains("10.0.0.1", "10.0.0.2"));
    assert_false(ip_range_is_valid("10.0.0.0/33"));
    assert_false(ip_range_is_valid("10.0.0.0/"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_ends_with_its_last_byte),
        cmocka_unit_test(framing_with_two_readings_is_refused),
        cmocka_unit_test(other_protocols_are_told_apart),
        cmocka_unit_test(ranges_hold_their_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
