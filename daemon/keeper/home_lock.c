#include "daemon/keeper/home_lock.h"

#include "daemon/keeper/descriptors.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/unix_socket.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_PATIENCE_MS 10000
#define CLAIM_PATIENCE_MS 2000

static int unix_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool listen_at(const char *address, struct error *error)
{
    int fd = unix_socket();
    if (fd >= 0 && fchmod(fd, 0600) == 0 && unix_socket_bind(fd, address) &&
        listen(fd, SOMAXCONN) == 0)
        return descriptors_install(fd, FD_CONTROL);
    fd_close(&fd);
    return fail(error, "cannot listen on %s: %s", address, strerror(errno));
}

/*
 * A lock file goes with its folder. This name does not, so a newcomer leaves a daemon whose home
 * was just deleted the time to put it back. Anyone could take the name, so it only ever delays.
 */
static bool claim_name(void)
{
    AUTO_FREE char *address = protocol_abstract_address();
    AUTO_FREE char *name = xasprintf("%s/%d", address, (int)geteuid());
    int fd = unix_socket();
    if (unix_socket_bind(fd, name))
        return descriptors_install(fd, FD_HOME_CLAIM);
    fd_close(&fd);
    return false;
}

/* Fails with EWOULDBLOCK when another process holds it. */
static bool lock(struct error *error)
{
    AUTO_FREE char *path = home_path(HOME_LOCK_NAME);
    if (!folder_create(home_folder(), 0700))
        return fail(error, "cannot create %s: %s", home_folder(), strerror(errno));
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return descriptors_install(fd, FD_LOCK);
    fd_close(&fd);
    int cause = errno;
    fail(error, "cannot lock %s: %s", path,
         cause == EWOULDBLOCK ? "another daemon holds it" : strerror(cause));
    errno = cause;
    return false;
}

static void ask_to_leave(int connection)
{
    static const char request[] =
        "{\"jsonrpc\":\"2.0\",\"method\":\"kill\",\"params\":{\"keep_list\":true},\"id\":1}\n";
    AUTO_BUF struct buf reply = {0};
    fcntl(connection, F_SETFL, 0);
    if (send(connection, request, sizeof request - 1, MSG_NOSIGNAL) > 0)
        fd_read_all(connection, &reply, PROTOCOL_MAX_REQUEST);
}

enum home_state home_lock_take(bool evict, struct error *error)
{
    AUTO_FREE char *socket_path = home_path(PROTOCOL_SOCKET_NAME);
    bool claimed = false;
    for (int64_t began = clock_steady_ms();; poll(NULL, 0, 2)) {
        int64_t waited = clock_steady_ms() - began;
        claimed = claimed || claim_name();
        if (claimed || waited > CLAIM_PATIENCE_MS) {
            if (lock(error))
                break;
            if (errno != EWOULDBLOCK || waited > LOCK_PATIENCE_MS)
                return HOME_UNUSABLE;
        }
        AUTO_CLOSE int connection = unix_socket();
        if (!unix_socket_connect(connection, socket_path))
            continue;
        if (!evict)
            return HOME_SERVED_BY_ANOTHER;
        ask_to_leave(connection);
        began = clock_steady_ms();
        evict = false;
    }
    unlink(socket_path);
    return listen_at(socket_path, error) ? HOME_OURS : HOME_UNUSABLE;
}

bool home_lock_do_without(struct error *error)
{
    AUTO_FREE char *address = protocol_abstract_address();
    dup3(FD_NULL, FD_LOCK, O_CLOEXEC);
    return listen_at(address, error);
}

bool home_lock_held(void)
{
    struct stat status;
    return fstat(FD_LOCK, &status) == 0 && S_ISREG(status.st_mode);
}

static bool lock_is_in_place(void)
{
    AUTO_FREE char *path = home_path(HOME_LOCK_NAME);
    struct stat status;
    return stat(path, &status) == 0 && (int64_t)status.st_ino == descriptors_identity(FD_LOCK);
}

bool home_lock_repair(struct error *error)
{
    if (!lock_is_in_place()) {
        uint32_t token = home_lock_read_token();
        if (!lock(error))
            return false;
        home_lock_write_token(token);
    }
    AUTO_FREE char *socket_path = home_path(PROTOCOL_SOCKET_NAME);
    return access(socket_path, F_OK) == 0 || listen_at(socket_path, error);
}

void home_lock_release(void)
{
    AUTO_FREE char *socket_path = home_path(PROTOCOL_SOCKET_NAME);
    if (lock_is_in_place())
        unlink(socket_path);
    close(FD_CONTROL);
    /* An earlier daemon that hangs in a filesystem may still have it open. */
    flock(FD_LOCK, LOCK_UN);
    close(FD_LOCK);
    close(FD_HOME_CLAIM);
}

static uint64_t boot_hash(void)
{
    AUTO_BUF struct buf boot_id = {0};
    file_read("/proc/sys/kernel/random/boot_id", &boot_id, 64);
    return text_hash(buf_str(&boot_id), boot_id.length);
}

uint32_t home_lock_read_token(void)
{
    char line[64] = "", *rest;
    if (pread(FD_LOCK, line, sizeof line - 1, 0) <= 0 || strtoull(line, &rest, 16) != boot_hash())
        return 0;
    return (uint32_t)strtoul(rest, NULL, 16);
}

void home_lock_write_token(uint32_t token)
{
    /* Always the same length, in place, so that it works on a full disk. */
    char line[64];
    int length = snprintf(line, sizeof line, "%016" PRIx64 " %08" PRIx32 "\n", boot_hash(), token);
    lseek(FD_LOCK, 0, SEEK_SET);
    fd_write_all(FD_LOCK, line, length);
}
