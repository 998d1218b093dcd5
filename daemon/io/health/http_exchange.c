#include "daemon/io/health/http_exchange.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void http_write_request(struct buf *out, const struct endpoint *server, const char *path)
{
    buf_add_str(out, *path == '/' ? "GET " : "GET /");
    for (const unsigned char *c = (const unsigned char *)path; *c && *c != '#'; c++) {
        if (*c <= ' ' || *c >= 0x7f)
            buf_printf(out, "%%%02X", *c);
        else
            buf_add_char(out, (char)*c);
    }
    AUTO_FREE char *host = server->port ? endpoint_text(server) : xstrdup(server->host);
    buf_printf(out,
               " HTTP/1.1\r\nHost: %s\r\nUser-Agent: pm-health-check\r\n"
               "Accept: */*\r\nConnection: close\r\n\r\n",
               host);
}

static int read_status_line(const char *line, size_t size)
{
    static const char shape[] = "HTTP/1.# ###";
    size_t length = strlen(shape);
    for (size_t i = 0; i < length; i++) {
        if (i == size)
            return HTTP_INCOMPLETE;
        if (shape[i] == '#' ? !isdigit((unsigned char)line[i]) : line[i] != shape[i])
            return HTTP_MALFORMED;
    }
    const char *digits = line + length - 3;
    int status = (digits[0] - '0') * 100 + (digits[1] - '0') * 10 + (digits[2] - '0');
    return status < 100 ? HTTP_MALFORMED : status;
}

int http_read_status(const char *response, size_t size)
{
    for (;;) {
        int status = read_status_line(response, size);
        if (status / 100 != 1)
            return status;
        /* An interim response, such as 103 Early Hints: the real one follows. */
        const char *end = memmem(response, size, "\r\n\r\n", 4);
        if (!end)
            return HTTP_INCOMPLETE;
        size -= end + 4 - response;
        response = end + 4;
    }
}
