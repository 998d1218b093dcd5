/* The asking is left to a child, since not even SIGKILL may end a process that a filesystem holds.
 */
#include "cli/filesystem.h"

#include "src/base/alloc.h"
#include "src/os/file.h"

#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <uthash.h>

#define PATIENCE_MS 1000

struct answer {
    char *folder;
    bool answered;
    UT_hash_handle hh;
};

static struct answer *answers;
static int child_socket = -1;

static void start_child(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    if (fork() == 0) {
        /* It must keep no pipe of the caller's open. */
        dup2(ends[1], STDIN_FILENO);
        closefrom(STDIN_FILENO + 1);
        for (char folder[PATH_MAX + 1] = ""; recv(STDIN_FILENO, folder, PATH_MAX, 0) > 0;) {
            /* Unlike stat, this is never answered from the kernel's cache. */
            statfs(folder, &(struct statfs){0});
            send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
        }
        _exit(0);
    }
    close(ends[1]);
    child_socket = ends[0];
}

static bool ask(const char *folder)
{
    if (child_socket < 0)
        start_child();
    if (send(child_socket, folder, strlen(folder) + 1, MSG_NOSIGNAL) < 0)
        return true;
    if (poll(&(struct pollfd){.fd = child_socket, .events = POLLIN}, 1, PATIENCE_MS) == 0) {
        fd_close(&child_socket);
        return false;
    }
    recv(child_socket, &(char){0}, 1, 0);
    return true;
}

bool filesystem_answers(const char *folder)
{
    struct answer *answer;
    HASH_FIND_STR(answers, folder, answer);
    if (!answer) {
        answer = xmalloc(sizeof *answer);
        *answer = (struct answer){.folder = xstrdup(folder), .answered = ask(folder)};
        HASH_ADD_KEYPTR(hh, answers, answer->folder, strlen(folder), answer);
    }
    return answer->answered;
}
