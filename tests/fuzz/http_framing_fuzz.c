/* How the bytes are cut into reads must not matter, and a rewritten head must still be sound. */
#include "daemon/helpers/relay/headers.h"

#include <assert.h>

/* The length of the first message; -1 if it is refused or does not end. */
static ssize_t measure(struct span bytes, bool request, size_t step)
{
    struct http_reader reader = {0};
    struct http_head head;
    enum http_result result = HTTP_PARTIAL;
    for (size_t size = 0;
         size < bytes.length && (result == HTTP_PARTIAL || result == HTTP_UNDECIDED);) {
        size = size + step < bytes.length ? size + step : bytes.length;
        struct span start = {bytes.start, size};
        result = request ? http_read_request(&reader, start, &head)
                         : http_read_response(&reader, start, false, &head);
    }
    if (result != HTTP_READ)
        return -1;
    size_t used = head.all.length;
    while (!reader.complete && used < bytes.length) {
        size_t left = bytes.length - used;
        ssize_t size =
            http_read_body(&reader, (struct span){bytes.start + used, step < left ? step : left});
        if (size < 0)
            return -1;
        assert(size > 0);
        used += size;
    }
    return reader.complete ? (ssize_t)used : -1;
}

static void check_rewrite(struct span bytes)
{
    struct http_head head;
    if (http_read_request(&(struct http_reader){0}, bytes, &head) != HTTP_READ)
        return;
    headers_read_cookie(&head, "c");
    headers_forwarded_address(&head);
    AUTO_BUF struct buf out = {0};
    headers_forward(&out, &head, "192.0.2.2", false);
    assert(http_read_request(&(struct http_reader){0}, (struct span){out.data, out.length},
                             &head) == HTTP_READ);
    assert(head.all.length == out.length);
    assert(span_is(headers_forwarded_address(&head), "192.0.2.2"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {(const char *)data, size};
    if (size == 0 || size > HTTP_HEAD_MAX / 4)
        return 0;
    assert(measure(bytes, true, size) == measure(bytes, true, 1));
    assert(measure(bytes, false, size) == measure(bytes, false, 1));
    check_rewrite(bytes);
    return 0;
}
