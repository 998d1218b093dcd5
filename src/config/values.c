#include "src/config/values.h"

#include "src/base/endpoint.h"
#include "src/base/text.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define DIGITS "0123456789"
/* Sums of a few such values cannot overflow, and a double holds them exactly. */
#define QUANTITY_MAX 1e15

struct named_number {
    const char *names; /* separated by spaces */
    int64_t number;
};

static const struct named_number *find_name(const struct named_number *table, size_t count,
                                            const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < count; i++)
        for (const char *at = table[i].names; *at; at += *at == ' ') {
            size_t size = strcspn(at, " ");
            if (size == length && strncasecmp(at, name, size) == 0)
                return &table[i];
            at += size;
        }
    return NULL;
}

bool parse_bool(const char *text, bool *value)
{
    static const struct named_number words[] = {{"true yes on 1", 1}, {"false no off 0", 0}};
    const struct named_number *word = find_name(words, COUNT_OF(words), text);
    if (word)
        *value = word->number;
    return word;
}

static bool parse_quantity(const char *text, const struct named_number *units, size_t count,
                           int64_t bare_unit, int64_t *quantity)
{
    const char *end = text + strspn(text, DIGITS);
    if (*end == '.' && strspn(end + 1, DIGITS) > 0)
        end += 1 + strspn(end + 1, DIGITS);
    const struct named_number *unit = find_name(units, count, end + strspn(end, " "));
    if (end == text || (*end && !unit))
        return false;
    double scaled = strtod(text, NULL) * (double)(unit ? unit->number : bare_unit);
    if (scaled > QUANTITY_MAX)
        return false;
    int64_t whole = (int64_t)scaled;
    *quantity = whole + (scaled - (double)whole >= 0.5);
    return true;
}

bool parse_duration(const char *text, int64_t bare_unit, int64_t *ms, struct error *error)
{
    static const struct named_number units[] = {
        {"ms", 1},
        {"s sec second seconds", 1000},
        {"m min minute minutes", 60000},
        {"h hour hours", 3600000},
        {"d day days", 86400000},
    };
    return parse_quantity(text, units, COUNT_OF(units), bare_unit, ms) ||
           fail(error, "expected a time such as 500ms, 10s or 2m, not \"%.80s\"", text);
}

bool parse_size(const char *text, int64_t *bytes, struct error *error)
{
    static const struct named_number units[] = {
        {"b", 1},
        {"k kb ki kib", INT64_C(1) << 10},
        {"m mb mi mib", INT64_C(1) << 20},
        {"g gb gi gib", INT64_C(1) << 30},
        {"t tb ti tib", INT64_C(1) << 40},
    };
    return parse_quantity(text, units, COUNT_OF(units), 1, bytes) ||
           fail(error, "expected a size such as 512K, 200M or 1.5G, not \"%.80s\"", text);
}

#define SIGNAL(name) [name] = #name
static const char *const signal_names[] = {
    SIGNAL(SIGHUP),  SIGNAL(SIGINT),    SIGNAL(SIGQUIT), SIGNAL(SIGILL),   SIGNAL(SIGTRAP),
    SIGNAL(SIGABRT), SIGNAL(SIGBUS),    SIGNAL(SIGFPE),  SIGNAL(SIGKILL),  SIGNAL(SIGUSR1),
    SIGNAL(SIGSEGV), SIGNAL(SIGUSR2),   SIGNAL(SIGPIPE), SIGNAL(SIGALRM),  SIGNAL(SIGTERM),
    SIGNAL(SIGCHLD), SIGNAL(SIGCONT),   SIGNAL(SIGSTOP), SIGNAL(SIGTSTP),  SIGNAL(SIGTTIN),
    SIGNAL(SIGTTOU), SIGNAL(SIGURG),    SIGNAL(SIGXCPU), SIGNAL(SIGXFSZ),  SIGNAL(SIGPROF),
    SIGNAL(SIGIO),   SIGNAL(SIGVTALRM), SIGNAL(SIGPWR),  SIGNAL(SIGWINCH), SIGNAL(SIGSYS),
};

const char *signal_name(int number)
{
    static char realtime[24];
    if (number < SIGRTMIN || number > SIGRTMAX)
        return number > 0 && number < (int)COUNT_OF(signal_names) ? signal_names[number] : NULL;
    snprintf(realtime, sizeof realtime, "SIGRTMIN+%d", number - SIGRTMIN);
    return realtime;
}

bool parse_signal(const char *text, int *number, struct error *error)
{
    int64_t written = 0;
    text_to_int(text, &written);
    const char *bare = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (int candidate = 1; candidate <= SIGRTMAX; candidate++) {
        const char *name = signal_name(candidate);
        if (name && (written == candidate || strcasecmp(name + 3, bare) == 0)) {
            *number = candidate;
            return true;
        }
    }
    return fail(error, "expected a signal such as SIGTERM, not \"%.80s\"", text);
}

bool parse_listen(const char *text, struct listen_address *address, struct error *error)
{
    *address = (struct listen_address){0};
    if (text_starts_with(text, "unix:") && text[5])
        address->path = text + 5;
    else if ((strchr(text, '/') && !strstr(text, "://")) || text_ends_with(text, ".sock"))
        address->path = text;
    if (address->path)
        return true;

    struct endpoint endpoint;
    if (!endpoint_parse(text + text_starts_with(text, "*:"), &endpoint, error))
        return fail(error,
                    "expected a port from 1 to 65535, HOST:PORT or a socket's path, not \"%.80s\"",
                    text);
    memcpy(address->host, endpoint.host, sizeof address->host);
    address->port = endpoint.port;
    return true;
}

int rlimit_resource(const char *name)
{
    static const struct named_number resources[] = {
        {"as", RLIMIT_AS},           {"core", RLIMIT_CORE},
        {"cpu", RLIMIT_CPU},         {"data", RLIMIT_DATA},
        {"fsize", RLIMIT_FSIZE},     {"locks", RLIMIT_LOCKS},
        {"memlock", RLIMIT_MEMLOCK}, {"msgqueue", RLIMIT_MSGQUEUE},
        {"nice", RLIMIT_NICE},       {"nofile", RLIMIT_NOFILE},
        {"nproc", RLIMIT_NPROC},     {"rss", RLIMIT_RSS},
        {"rtprio", RLIMIT_RTPRIO},   {"rttime", RLIMIT_RTTIME},
        {"stack", RLIMIT_STACK},     {"sigpending", RLIMIT_SIGPENDING},
    };
    const struct named_number *resource = find_name(resources, COUNT_OF(resources), name);
    return resource ? (int)resource->number : -1;
}
