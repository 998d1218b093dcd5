#include "daemon/helpers/relay/http_framing.h"
#include "tests/unit/unit.h"

#include <string.h>

#define GET ">GET / HTTP/1.1\r\nHost: a\r\n\r\n"
#define OK "<HTTP/1.1 200 OK\r\n"
#define EMPTY OK "Content-Length: 0\r\n\r\n"
#define CHUNKED "Transfer-Encoding: Chunked\r\n\r\n"

/*
 * In `talk`, '>' starts the client's bytes and '<' the server's. Any size of read must give the
 * same result, and an exchange must never seem over before its last byte.
 */
static void assert_phase(const char *talk, enum http_phase expected)
{
    for (size_t step = 1; step <= strlen(talk); step++) {
        struct http_framing http = {0};
        bool client = true;
        for (const char *at = talk; *at;) {
            if (*at == '>' || *at == '<')
                client = *at++ == '>';
            size_t size = strcspn(at, "<>");
            size = size < step ? size : step;
            (client ? http_framing_from_client : http_framing_from_server)(&http, at, size);
            at += size;
            if (expected == HTTP_BETWEEN && *at)
                assert_int_not_equal(http_framing_phase(&http), HTTP_BETWEEN);
        }
        if (http_framing_phase(&http) != expected)
            fail_msg("phase %d for %s", http_framing_phase(&http), talk);
        http_framing_free(&http);
    }
}

static void an_exchange_ends_with_its_last_byte(UNUSED void **state)
{
    assert_phase(GET OK "content-length:  2 \r\n\r\nok", HTTP_BETWEEN);
    assert_phase(GET OK CHUNKED "A;x=y\r\n0\r\n\r\n12345\r\n0\r\nSum: 1\r\n\r\n", HTTP_BETWEEN);
    assert_phase(GET "<HTTP/1.1 304\r\nContent-Length: 9\r\n\r\n", HTTP_BETWEEN);
    assert_phase(GET "<HTTP/1.1 204 No Content\r\n\r\n", HTTP_BETWEEN);
    assert_phase(GET ">HEAD / HTTP/1.1\r\n\r\n" EMPTY OK CHUNKED, HTTP_BETWEEN);
    assert_phase(">PUT / HTTP/1.1\r\nContent-Length: 1\r\n\r\n<HTTP/1.1 100 Go\r\n\r\n>a" EMPTY,
                 HTTP_BETWEEN);
    assert_phase(">PUT / HTTP/1.1\r\n" CHUNKED EMPTY ">0\r\n\r\n", HTTP_BETWEEN);
    assert_phase(">GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n" EMPTY, HTTP_BETWEEN);
    assert_phase(GET OK "\r\na body that ends when the connection does", HTTP_BUSY);
}

static void a_connection_that_will_close_is_finished(UNUSED void **state)
{
    assert_phase(GET OK "Connection: te, Close\r\nContent-Length: 0\r\n\r\n", HTTP_FINISHED);
    assert_phase(">GET / HTTP/1.0\r\n\r\n" EMPTY, HTTP_FINISHED);
    assert_phase(GET "<HTTP/1.1 101 Switching\r\n\r\n\x81" GET EMPTY, HTTP_UPGRADED);
}

static void anything_doubtful_is_opaque_for_good(UNUSED void **state)
{
    static const char *const talks[] = {
        ">\x16\x03\x01",
        ">PRI * HTTP/2.0\r\n\r\n",
        "<220 hello\r\n" GET EMPTY,
        ">CONNECT a:1 HTTP/1.1\r\n\r\n" EMPTY,
        ">GET / HTTP/1.1\n\n" EMPTY,
        GET EMPTY EMPTY,
        GET OK "Content-Length: 1\r\n" CHUNKED,
        GET OK "Content-Length: 1, 1\r\n\r\n",
        GET OK "Content-Length : 1\r\n\r\n",
        GET OK "Content-Length: 18446744073709551616\r\n\r\n",
        GET OK "Transfer-Encoding: gzip\r\n\r\n",
        GET OK CHUNKED "1\r\nab\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(talks); i++)
        assert_phase(talks[i], HTTP_OPAQUE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exchange_ends_with_its_last_byte),
        cmocka_unit_test(a_connection_that_will_close_is_finished),
        cmocka_unit_test(anything_doubtful_is_opaque_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
