/* pm-serve [FOLDER [PORT [HOST]]]: the program behind `pm serve` and `script: serve`. */
#include "cli/helpers/serve/site.h"
#include "src/base/text.h"
#include "src/config/values.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_PASSED_SOCKET 3

/* Ecosystem files often leave the text "null" or "undefined" in a variable that is not set. */
static const char *setting(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    bool is_set = value && *value && !text_equal(value, "null") && !text_equal(value, "undefined");
    return is_set ? value : fallback;
}

static bool read_switch(const char *name, bool *value, struct error *error)
{
    return parse_bool(setting(name, "false"), value) ||
           fail(error, "%s must be true or false", name);
}

static bool read_site(struct site *site, struct error *error)
{
    bool needs_login = false;
    if (!read_switch("PM2_SERVE_SPA", &site->is_spa, error) ||
        !read_switch("PM2_SERVE_FTP", &site->lists_folders, error) ||
        !read_switch("PM2_SERVE_DOTFILES", &site->folder.serves_dotfiles, error) ||
        !read_switch("PM2_SERVE_BASIC_AUTH", &needs_login, error))
        return false;
    site->homepage = setting("PM2_SERVE_HOMEPAGE", "/index.html");
    if (needs_login) {
        site->username = setting("PM2_SERVE_BASIC_AUTH_USERNAME", NULL);
        site->password = setting("PM2_SERVE_BASIC_AUTH_PASSWORD", NULL);
        if (!site->username || !site->password)
            return fail(error, "PM2_SERVE_BASIC_AUTH needs PM2_SERVE_BASIC_AUTH_USERNAME and "
                               "PM2_SERVE_BASIC_AUTH_PASSWORD");
    }
    AUTO_CLOSE int fd = open(site->folder.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 || fail(error, "cannot serve %s: %s", site->folder.path, strerror(errno));
}

static bool was_passed_a_socket(void)
{
    int64_t pid;
    return text_to_int(setting("LISTEN_PID", ""), &pid) && pid == getpid() &&
           !text_equal(setting("LISTEN_FDS", "0"), "0");
}

/*
 * SO_REUSEPORT would let any two sites of one user split a port's traffic without a word. So each
 * instance holds a read lock on one byte of "/", chosen by its folder and port, until it exits,
 * and a port that is taken is joined only when such a lock shows a sibling.
 */
static int listen_with_siblings(const struct endpoint *address, const char *folder,
                                struct error *error)
{
    AUTO_FREE char *identity = xasprintf("%d %s", address->port, folder);
    off_t byte = (off_t)(text_hash(identity, strlen(identity)) >> 2);
    struct flock sibling = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    struct flock mine = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    int marks = open("/", O_RDONLY | O_CLOEXEC);
    bool shared = !http_is_taken(address) ||
                  (fcntl(marks, F_OFD_GETLK, &sibling) == 0 && sibling.l_type != F_UNLCK);
    if (shared)
        fcntl(marks, F_OFD_SETLK, &mine);
    return http_listen(address, shared, error);
}

static int open_listener(const char *folder, const char *port, const char *host,
                         struct error *error)
{
    if (was_passed_a_socket()) {
        printf("Serving %s\n", folder);
        return FIRST_PASSED_SOCKET;
    }
    struct endpoint address;
    if (!endpoint_parse(port, &address, error))
        return -1;
    if (host)
        snprintf(address.host, sizeof address.host, "%s", host);
    int listener = listen_with_siblings(&address, folder, error);
    if (listener >= 0)
        printf("Serving %s on port %d\n", folder, address.port);
    return listener;
}

static bool serve(int argc, char **argv, struct error *error)
{
    AUTO_FREE char *cwd = path_current();
    if (!cwd)
        return fail(error, "the working folder is gone");
    AUTO_FREE char *folder = path_join(cwd, setting("PM2_SERVE_PATH", argc > 1 ? argv[1] : "."));
    const char *port = setting("PM2_SERVE_PORT", argc > 2 ? argv[2] : setting("PORT", "8080"));
    const char *host = setting("PM2_SERVE_HOST", argc > 3 ? argv[3] : NULL);
    struct site site = {.folder.path = folder};
    if (!read_site(&site, error))
        return false;
    int listener = open_listener(folder, port, host, error);
    fflush(stdout);
    return listener >= 0 && http_serve(listener, site_answer, &site, error);
}

int main(int argc, char **argv)
{
    struct error error;
    if (serve(argc, argv, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "pm-serve: %s\n", error.text);
    return EXIT_FAILURE;
}
