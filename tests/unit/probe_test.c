#include "daemon/io/health/http_exchange.h"
#include "daemon/io/health/probe.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#define PASSED "passed"

static void on_done(void *data, const char *problem)
{
    buf_add_str(data, problem ? problem : PASSED);
}

static void expect_verdict(struct health_config check, int connection, int port, const char *text)
{
    AUTO_BUF struct buf verdict = {0};
    struct probe_target target = {connection, .port = port, .began_at = clock_steady_ms()};
    assert_true(lookup_knows_host(probe_server(&check).host, &target.addresses));
    probe_start(&check, &target, on_done, &verdict);
    assert_int_equal(verdict.length, 0);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(uv_default_loop()), 0);
    assert_string_equal(buf_str(&verdict), text);
}

static void expect_for_answer(const char *answer, bool hangs_up, const char *text)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    AUTO_CLOSE int server = ends[1];
    assert_true(fd_write_all(server, answer, strlen(answer)));
    if (hangs_up)
        shutdown(server, SHUT_WR);
    expect_verdict((struct health_config){.url = "/up", .timeout = hangs_up ? 20000 : 100}, ends[0],
                   0, text);
}

static void the_status_decides(UNUSED void **state)
{
    expect_for_answer("HTTP/1.1 204 No Content\r\n\r\n", true, PASSED);
    expect_for_answer("HTTP/1.0 302 Found\r\n\r\n", true, PASSED);
    expect_for_answer("HTTP/1.1 404 Not Found\r\n\r\n", true, "HTTP status 404");
    expect_for_answer("HTTP/1.1 103 Hints\r\nLink: x\r\n\r\nHTTP/1.1 503 No\r\n\r\n", true,
                      "HTTP status 503");
    expect_for_answer("HTTP/1.1 200 OK\r\n\r\na body that never ends", false, PASSED);
}

static void no_proper_answer_fails(UNUSED void **state)
{
    expect_for_answer("SSH-2.0\r\n", true, "the answer is not HTTP");
    expect_for_answer("HTTP/1.1 000 Zero\r\n", true, "the answer is not HTTP");
    expect_for_answer("HTTP/1.1 20", true, "the connection was closed without an answer");
    expect_for_answer("", false, "no answer in 100 ms");
    AUTO_FREE char *endless = xasprintf("HTTP/1.1 100 Continue\r\nX: %*s", 40000, "x");
    expect_for_answer(endless, true, "the answer is not HTTP");
}

/* Returns -1 if the machine lacks the family. */
static int bind_loopback(int family, int *port)
{
    struct sockaddr_in6 address = {0};
    if (family == AF_INET6)
        uv_ip6_addr("::1", 0, &address);
    else
        uv_ip4_addr("127.0.0.1", 0, (struct sockaddr_in *)&address);
    int fd = socket(family, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0)
        fd_close(&fd);
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    *port = ntohs(address.sin6_port);
    return fd;
}

static void tcp_needs_a_listener(UNUSED void **state)
{
    int port;
    AUTO_CLOSE int fd = bind_loopback(AF_INET, &port);
    struct health_config check = {.tcp = "127.0.0.1:1", .timeout = 20000};
    AUTO_FREE char *refusal = xasprintf("cannot connect to 127.0.0.1:%d: Connection refused", port);
    expect_verdict(check, -1, port, refusal);
    assert_int_equal(listen(fd, 1), 0);
    expect_verdict(check, -1, port, PASSED);
}

static void localhost_includes_ipv6(UNUSED void **state)
{
    int port;
    AUTO_CLOSE int fd = bind_loopback(AF_INET6, &port);
    if (fd < 0)
        skip();
    assert_int_equal(listen(fd, 1), 0);
    expect_verdict((struct health_config){.tcp = "localhost:1", .timeout = 20000}, -1, port,
                   PASSED);
}

static void a_cancelled_probe_closes_and_says_nothing(UNUSED void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    AUTO_CLOSE int server = ends[1];
    AUTO_BUF struct buf verdict = {0};
    struct health_config check = {.url = "/", .timeout = 20000};
    probe_cancel(
        probe_start(&check, &(struct probe_target){.connection = ends[0]}, on_done, &verdict));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    assert_int_equal(verdict.length, 0);
    assert_int_equal(read(server, &(char){0}, 1), 0);
}

static void the_port_is_the_checks_or_the_instances(UNUSED void **state)
{
    assert_int_equal(probe_server(&(struct health_config){.url = "/health"}).port, 0);
    assert_int_equal(probe_server(&(struct health_config){.url = "http://host/a:1"}).port, 80);
    assert_int_equal(probe_server(&(struct health_config){.url = "HTTP://[::1]:81?a"}).port, 81);
    assert_int_equal(probe_server(&(struct health_config){.url = "HTTPS://host"}).port, 443);
    assert_int_equal(probe_server(&(struct health_config){.tcp = "82"}).port, 82);
    assert_int_equal(probe_server(&(struct health_config){.command = "true"}).port, 0);
}

static void bad_addresses_are_refused(UNUSED void **state)
{
    static const char *const urls[] = {"ftp://a/",         "a:80/",      "http://",
                                       "http://a:0",       "http://a:",  "http://u:p@a/",
                                       "http://a\r\nX: y", "http://[::1"};
    static const char *const endpoints[] = {"", "host", "65536", "::1:80", "[::1]", "a b:80"};
    struct endpoint endpoint;
    struct error error;
    const char *path;
    for (size_t i = 0; i < COUNT_OF(urls); i++)
        assert_false(endpoint_parse_url(urls[i], &endpoint, &path, &error));
    for (size_t i = 0; i < COUNT_OF(endpoints); i++)
        assert_false(endpoint_parse(endpoints[i], &endpoint, &error));
}

static void the_path_stays_in_the_request_line(UNUSED void **state)
{
    AUTO_BUF struct buf request = {0};
    http_write_request(&request, &(struct endpoint){.host = "::1", .port = 81},
                       "?a b\r\nX: \xc3\xa9#part");
    const char *start = "GET /?a%20b%0D%0AX:%20%C3%A9 HTTP/1.1\r\nHost: [::1]:81\r\n";
    assert_memory_equal(request.data, start, strlen(start));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_decides),
        cmocka_unit_test(no_proper_answer_fails),
        cmocka_unit_test(tcp_needs_a_listener),
        cmocka_unit_test(localhost_includes_ipv6),
        cmocka_unit_test(a_cancelled_probe_closes_and_says_nothing),
        cmocka_unit_test(the_port_is_the_checks_or_the_instances),
        cmocka_unit_test(bad_addresses_are_refused),
        cmocka_unit_test(the_path_stays_in_the_request_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
