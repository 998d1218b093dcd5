/* What the health probe, the file server and the dashboard read from other programs. */
#include "cli/helpers/monit/styled.h"
#include "cli/helpers/serve/conditions.h"
#include "daemon/io/health/http_exchange.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void check_harmless(UNUSED void *data, struct style style, const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) || style.colour < 0 || style.colour > 8)
            abort();
}

static void check_range(const char *range, uint64_t size)
{
    struct portion portion =
        conditions_apply(&(struct conditions){.range = range}, &(struct validators){0}, size);
    if (portion.offset > size || portion.length > size - portion.offset)
        abort();
}

/* Whatever the URL, the request has its five lines and the empty one. */
static void check_request(const char *url)
{
    struct endpoint server;
    struct error error;
    const char *path;
    if (!endpoint_parse_url(url, &server, &path, &error))
        return;
    AUTO_BUF struct buf request = {0};
    http_write_request(&request, &server, path);
    size_t lines = 0;
    for (size_t i = 0; i < request.length; i++)
        lines += request.data[i] == '\n';
    if (lines != 6)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    http_read_status((const char *)data, size);
    styled_split((const char *)data, size, check_harmless, NULL);
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    check_range(text, 1000);
    check_request(text);
    return 0;
}
