#include "src/base/ip_range.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct range {
    int family;
    unsigned char bytes[16];
    long bits;
};

static bool parse(const char *text, struct range *range)
{
    char address[INET6_ADDRSTRLEN] = {0};
    size_t length = strcspn(text, "/");
    if (length >= sizeof address)
        return false;
    memcpy(address, text, length);
    range->family = strchr(address, ':') ? AF_INET6 : AF_INET;
    long all = range->bits = range->family == AF_INET6 ? 128 : 32;
    if (text[length] == '/') {
        char *end;
        range->bits = strtol(text + length + 1, &end, 10);
        if (!isdigit((unsigned char)text[length + 1]) || *end || range->bits > all)
            return false;
    }
    return inet_pton(range->family, address, range->bytes) == 1;
}

bool ip_range_is_valid(const char *range)
{
    return parse(range, &(struct range){0});
}

bool ip_range_contains(const char *range, const char *address)
{
    struct range outer, inner;
    if (!parse(range, &outer) || !parse(address, &inner) || outer.family != inner.family)
        return false;
    for (long bit = 0; bit < outer.bits; bit++)
        if ((outer.bytes[bit / 8] ^ inner.bytes[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}
