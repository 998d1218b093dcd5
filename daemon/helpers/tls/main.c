/*
 * pm-tls HOST: one exchange of an https health check. Sends standard input over the connection on
 * descriptor 3, then copies the answer to standard output.
 *
 * The certificate is not verified: the question is whether an instance answers, and its
 * certificate is rarely made out to the address that reaches it.
 */
#include "src/os/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CONNECTION 3
#define NOBODY 65534

/*
 * A peer's bytes are not parsed as root, even for an app that runs as root. In a container that has
 * no other user to become, it at least has no capability.
 */
static bool give_up_root(void)
{
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (geteuid() != 0 || (setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
                           setresuid(NOBODY, NOBODY, NOBODY) == 0))
        return true;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

static bool is_address(const char *host)
{
    return strchr(host, ':') || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
}

static bool is_worth_retrying(ssize_t result)
{
    return result < 0 && !gnutls_error_is_fatal((int)result);
}

/* These return a GnuTLS error, or 0. */

static int shake_hands(gnutls_session_t session, const char *host)
{
    if (!is_address(host))
        gnutls_server_name_set(session, GNUTLS_NAME_DNS, host, strlen(host));
    gnutls_alpn_set_protocols(session, &(gnutls_datum_t){(unsigned char *)"http/1.1", 8}, 1, 0);
    gnutls_transport_set_int(session, CONNECTION);
    int result;
    do
        result = gnutls_handshake(session);
    while (is_worth_retrying(result));
    return result;
}

static int send_request(gnutls_session_t session)
{
    char bytes[4096];
    gnutls_record_cork(session);
    for (ssize_t size; (size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;)
        gnutls_record_send(session, bytes, size);
    int result = gnutls_record_uncork(session, GNUTLS_RECORD_WAIT);
    return result < 0 ? result : 0;
}

static int copy_answer(gnutls_session_t session)
{
    char bytes[16 * 1024];
    for (bool answered = false;;) {
        ssize_t size = gnutls_record_recv(session, bytes, sizeof bytes);
        if (is_worth_retrying(size))
            continue;
        /* Many servers hang up without the goodbye that TLS asks for. */
        if (size <= 0 || !fd_write_all(STDOUT_FILENO, bytes, size))
            return answered || size > 0 ? 0 : (int)size;
        answered = true;
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: pm-tls HOST\n", stderr);
        return 2;
    }
    if (!give_up_root()) {
        fprintf(stderr, "cannot change from root to user %d (%s): run pm as another user\n", NOBODY,
                strerror(errno));
        return 1;
    }
    fcntl(CONNECTION, F_SETFL, 0);
    gnutls_certificate_credentials_t no_certificates = NULL;
    gnutls_session_t session = NULL;
    int result = gnutls_certificate_allocate_credentials(&no_certificates);
    if (result == 0)
        result = gnutls_init(&session, GNUTLS_CLIENT | GNUTLS_NO_SIGNAL);
    if (result == 0)
        result = gnutls_set_default_priority(session);
    if (result == 0)
        result = gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, no_certificates);
    if (result == 0)
        result = shake_hands(session, argv[1]);
    if (result == 0)
        result = send_request(session);
    if (result == 0)
        result = copy_answer(session);
    if (result < 0)
        fprintf(stderr, "%s\n", gnutls_strerror(result));
    gnutls_deinit(session);
    if (no_certificates)
        gnutls_certificate_free_credentials(no_certificates);
    return result < 0;
}
