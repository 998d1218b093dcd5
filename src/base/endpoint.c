#include "src/base/endpoint.h"

#include "src/base/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

static bool parse_port(const char *text, int *port, struct error *error)
{
    int64_t value;
    if (!text_to_int(text, &value) || value < 1 || value > 65535)
        return fail(error, "\"%s\" is not a port from 1 to 65535", text);
    *port = (int)value;
    return true;
}

/* HOST, HOST:PORT or :PORT. The port is left alone when there is none. */
static bool parse_authority(const char *text, struct endpoint *endpoint, struct error *error)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t length = strspn(host, bracketed ? NAME_CHARACTERS ":%" : NAME_CHARACTERS);
    const char *rest = host + length;
    bool closed = !bracketed || *rest == ']';
    rest += bracketed && closed;
    if (!closed || length >= sizeof endpoint->host || (*rest && *rest != ':'))
        return fail(error, "\"%s\" is not HOST:PORT", text);
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)length, host);
    return !*rest || parse_port(rest + 1, &endpoint->port, error);
}

bool endpoint_parse(const char *text, struct endpoint *endpoint, struct error *error)
{
    *endpoint = (struct endpoint){0};
    if (!strchr(text, ':'))
        return parse_port(text, &endpoint->port, error);
    if (!parse_authority(text, endpoint, error))
        return false;
    return endpoint->port != 0 || fail(error, "\"%s\" has no port", text);
}

bool endpoint_parse_url(const char *url, struct endpoint *endpoint, const char **path,
                        struct error *error)
{
    *endpoint = (struct endpoint){0};
    *path = url;
    if (*url == '/')
        return true;
    endpoint->tls = strncasecmp(url, "https:", strlen("https:")) == 0;
    const char *scheme = endpoint->tls ? "https://" : "http://";
    if (strncasecmp(url, scheme, strlen(scheme)) != 0)
        return fail(error, "\"%s\" does not start with http://, https:// or /", url);
    const char *start = url + strlen(scheme);
    *path = start + strcspn(start, "/?#");
    AUTO_FREE char *authority = xstrndup(start, *path - start);
    if (strchr(authority, '@'))
        return fail(error, "a URL with a user name or password is not supported");
    endpoint->port = endpoint->tls ? 443 : 80;
    if (!parse_authority(authority, endpoint, error))
        return false;
    return *endpoint->host || fail(error, "\"%s\" has no host", url);
}

char *endpoint_text(const struct endpoint *endpoint)
{
    if (strchr(endpoint->host, ':'))
        return xasprintf("[%s]:%d", endpoint->host, endpoint->port);
    return xasprintf("%s:%d", endpoint->host, endpoint->port);
}
