#include "cli/helpers/serve/site.h"

#include "cli/helpers/serve/conditions.h"
#include "cli/helpers/serve/content_type.h"
#include "cli/helpers/serve/listing.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* The time that it takes depends only on the length of the guess. */
static bool is_secret(const char *guess, const char *secret)
{
    size_t size = strlen(secret) + 1;
    unsigned difference = 0;
    for (size_t i = 0; i <= strlen(guess); i++)
        difference |= (unsigned char)(guess[i] ^ secret[i % size]);
    return difference == 0 && strlen(guess) == size - 1;
}

static bool is_logged_in(const struct site *site, const struct http_request *request)
{
    char *password = NULL;
    char *username = MHD_basic_auth_get_username_password(request->connection, &password);
    bool name_fits = username && is_secret(username, site->username);
    bool password_fits = password && is_secret(password, site->password);
    MHD_free(username);
    MHD_free(password);
    return name_fits && password_fits;
}

static struct http_reply reply_with_header(unsigned status, const char *name, const char *value)
{
    struct http_reply reply = http_reply_status(status);
    MHD_add_response_header(reply.response, name, value);
    return reply;
}

/* Takes over `fd`. */
static struct http_reply send_file(const struct http_request *request, const char *path, int fd,
                                   const struct stat *file)
{
    struct conditions conditions = {
        .if_match = http_header(request, "If-Match"),
        .if_none_match = http_header(request, "If-None-Match"),
        .if_modified_since = http_header(request, "If-Modified-Since"),
        .if_range = http_header(request, "If-Range"),
        .range = http_header(request, "Range"),
    };
    struct validators validators = validators_of(file);
    uint64_t size = file->st_size;
    struct portion portion = conditions_apply(&conditions, &validators, size);
    if (portion.status >= MHD_HTTP_BAD_REQUEST) {
        close(fd);
        AUTO_FREE char *range = xasprintf("bytes */%" PRIu64, size);
        return reply_with_header(portion.status, "Content-Range", range);
    }
    struct MHD_Response *response =
        MHD_create_response_from_fd_at_offset64(portion.length, fd, portion.offset);
    if (portion.status == MHD_HTTP_PARTIAL_CONTENT) {
        AUTO_FREE char *range = xasprintf("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, portion.offset,
                                          portion.offset + portion.length - 1, size);
        MHD_add_response_header(response, "Content-Range", range);
    }
    MHD_add_response_header(response, "Content-Type", content_type(path));
    MHD_add_response_header(response, "ETag", validators.etag);
    MHD_add_response_header(response, "Last-Modified", validators.last_modified);
    /* Else browsers guess a lifetime from the date, and miss a deploy. */
    MHD_add_response_header(response, "Cache-Control", "no-cache");
    MHD_add_response_header(response, "Accept-Ranges", "bytes");
    MHD_add_response_header(response, "Access-Control-Allow-Origin", "*");
    return (struct http_reply){portion.status, response};
}

static int open_file(const struct site *site, const char *path, struct stat *file)
{
    int fd = folder_open(&site->folder, path, file);
    if (fd >= 0 && S_ISDIR(file->st_mode)) {
        fd_close(&fd);
        errno = ENOENT;
    }
    return fd;
}

/* For a path that could not be opened, with the cause in errno. */
static struct http_reply send_substitute(const struct site *site,
                                         const struct http_request *request)
{
    if (errno == EACCES)
        return http_reply_status(MHD_HTTP_FORBIDDEN);
    if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG && errno != ELOOP)
        return http_reply_status(MHD_HTTP_INTERNAL_SERVER_ERROR);
    struct stat file;
    int fd = site->is_spa ? open_file(site, site->homepage, &file) : -1;
    return fd < 0 ? http_reply_status(MHD_HTTP_NOT_FOUND)
                  : send_file(request, site->homepage, fd, &file);
}

/* Relative links in an index need the slash. A relative Location works behind any proxy. */
static struct http_reply redirect_to_slash(const struct http_request *request)
{
    AUTO_FREE char *location = xasprintf("./%s/%s", path_name(request->path), request->query);
    return reply_with_header(MHD_HTTP_FOUND, "Location", location);
}

static struct http_reply send_folder(const struct site *site, const struct http_request *request,
                                     const char *path, int folder)
{
    AUTO_FREE char *index = path_join(path, text_equal(path, "/") ? site->homepage : "index.html");
    struct stat file;
    int fd = open_file(site, index, &file);
    if (fd < 0 && !site->lists_folders)
        return send_substitute(site, request);
    if (!text_ends_with(request->path, "/")) {
        fd_close(&fd);
        return redirect_to_slash(request);
    }
    if (fd >= 0)
        return send_file(request, index, fd, &file);
    AUTO_BUF struct buf page = {0};
    listing_write(&page, &site->folder, folder, path);
    return http_reply_text(MHD_HTTP_OK, content_type("index.html"), buf_str(&page));
}

struct http_reply site_answer(void *data, const struct http_request *request)
{
    const struct site *site = data;
    if (site->username && !is_logged_in(site, request))
        return reply_with_header(MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate",
                                 "Basic realm=\"Restricted\", charset=\"UTF-8\"");
    AUTO_FREE char *path = xstrdup(request->path);
    size_t decoded_length = MHD_http_unescape(path);
    if (decoded_length != strlen(path))
        return http_reply_status(MHD_HTTP_BAD_REQUEST);
    if (!folder_allows(&site->folder, path))
        return http_reply_status(MHD_HTTP_FORBIDDEN);

    struct stat file;
    int fd = folder_open(&site->folder, path, &file);
    if (fd < 0)
        return send_substitute(site, request);
    if (S_ISREG(file.st_mode))
        return send_file(request, path, fd, &file);
    AUTO_CLOSE int folder = fd;
    return send_folder(site, request, path, folder);
}
