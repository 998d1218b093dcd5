#include "daemon/helpers/relay/peer.h"
#include "tests/unit/unit.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Returns the server's end. */
static int connect_peer(struct peer *peer)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    *peer = (struct peer){.fd = socket(AF_INET, SOCK_STREAM, 0), .writable = true};
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    assert_int_equal(connect(peer->fd, (struct sockaddr *)&address, size), 0);
    int server = accept(listener, NULL, NULL);
    close(listener);
    return server;
}

static bool went_unseen(struct peer *peer)
{
    peer->readable = true;
    peer_read(peer);
    bool unseen = peer_closed_before(peer, 0);
    peer_close(peer, false);
    return unseen;
}

static void bytes_that_cross_a_close_are_unseen(UNUSED void **state)
{
    struct peer peer;
    close(connect_peer(&peer));
    peer_write(&peer, "POST", 4);
    poll(&(struct pollfd){.fd = peer.fd}, 1, 20000);
    assert_true(went_unseen(&peer));
}

static void bytes_that_were_read_never_are(UNUSED void **state)
{
    for (int reset = 0; reset <= 1; reset++) {
        struct peer peer, server = {.fd = connect_peer(&peer), .readable = true};
        peer_write(&peer, "POST", 4);
        assert_int_equal(peer_read(&server).length, 4);
        peer_close(&server, reset);
        assert_false(went_unseen(&peer));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_that_cross_a_close_are_unseen),
        cmocka_unit_test(bytes_that_were_read_never_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
