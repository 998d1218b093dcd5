/* How the bytes are cut into reads must not matter. A NUL passes the word to the other side. */
#include "daemon/helpers/relay/http_framing.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct http_framing whole = {0};
    struct http_framing bytewise = {0};
    const char *end = (const char *)data + size;
    bool client = true;
    for (const char *at = (const char *)data; at < end; client = !client) {
        void (*pass)(struct http_framing *, const char *, size_t) =
            client ? http_framing_from_client : http_framing_from_server;
        size_t length = strnlen(at, end - at);
        if (length > 0)
            pass(&whole, at, length);
        for (size_t i = 0; i < length; i++)
            pass(&bytewise, at + i, 1);
        assert(http_framing_phase(&whole) == http_framing_phase(&bytewise));
        at += length + (at + length < end);
    }
    http_framing_free(&whole);
    http_framing_free(&bytewise);
    return 0;
}
