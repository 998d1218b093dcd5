#include "src/config/cron.h"

#include "src/base/buf.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define DAY ((time_t)86400)
#define BIT(number) (UINT64_C(1) << (number))

enum field {
    SECOND,
    MINUTE,
    HOUR,
    MONTH_DAY,
    MONTH,
    WEEKDAY,
    FIELD_COUNT
};

static const struct {
    const char *label;
    int least, most;
    const char *names; /* three letters each, from `least` on */
} fields[] = {
    {"second", 0, 59, ""},
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, 7, "sunmontuewedthufrisat"},
};

struct cron {
    uint64_t allowed[FIELD_COUNT]; /* a bit for each value; day 0 is L, the month's last */
    bool starred[FIELD_COUNT];
    uint8_t weeks[7]; /* for each weekday, a bit for #1 to #5, and bit 0 for L */
};

static bool read_value(const char **at, enum field field, int *value)
{
    const char *names = fields[field].names;
    for (size_t i = 0; names[i]; i += 3)
        if (strncasecmp(*at, names + i, 3) == 0) {
            *value = fields[field].least + (int)i / 3;
            *at += 3;
            return true;
        }
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    long number = strtol(*at, &end, 10);
    *at = end;
    *value = (int)number;
    return number >= fields[field].least && number <= fields[field].most;
}

/* What may follow a weekday: L for the month's last, or #N for its Nth. Gives its bit, or 0. */
static uint8_t read_week(const char *at)
{
    if (at[0] == '#' && at[1] >= '1' && at[1] <= '5' && !at[2])
        return BIT(at[1] - '0');
    return strcasecmp(at, "L") == 0 || strcasecmp(at, "#L") == 0 ? BIT(0) : 0;
}

static bool parse_item(struct cron *cron, enum field field, const char *at)
{
    int first = fields[field].least, last = fields[field].most;
    if (field == MONTH_DAY && strcasecmp(at, "L") == 0) {
        cron->allowed[field] |= BIT(0);
        return true;
    }
    if (*at == '*' || *at == '?') {
        cron->starred[field] |= *++at == '\0';
    } else if (!read_value(&at, field, &first)) {
        return false;
    } else if (field == WEEKDAY && read_week(at)) {
        cron->weeks[first % 7] |= read_week(at);
        return true;
    } else if (*at == '-') {
        at++;
        if (!read_value(&at, field, &last))
            return false;
        if (field == WEEKDAY && last == 0 && first > 0)
            last = 7;
    } else if (*at != '/') {
        last = first;
    }

    char *end = (char *)at;
    long step = *at == '/' && isdigit((unsigned char)at[1]) ? strtol(at + 1, &end, 10) : 1;
    if (*end || step < 1 || step > fields[field].most + 1 || first > last)
        return false;
    for (long value = first; value <= last; value += step)
        cron->allowed[field] |= BIT(field == WEEKDAY ? value % 7 : value);
    return true;
}

static const char *without_nickname(const char *expression)
{
    static const char *const nicknames[][2] = {
        {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
        {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
        {"@hourly", "0 * * * *"},
    };
    for (size_t i = 0; i < COUNT_OF(nicknames); i++)
        if (strcasecmp(expression, nicknames[i][0]) == 0)
            return nicknames[i][1];
    return expression;
}

static bool parse(struct cron *cron, const char *expression, struct error *error)
{
    *cron = (struct cron){0};
    AUTO_FREE char *copy = xstrdup(without_nickname(expression));
    char *words[FIELD_COUNT + 1], *rest;
    int count = 0;
    while (count <= FIELD_COUNT && (words[count] = strtok_r(count ? NULL : copy, " \t\n", &rest)))
        count++;
    if (count != FIELD_COUNT && count != FIELD_COUNT - 1)
        return fail(error,
                    "expected five cron fields (minute hour day month weekday), or six with "
                    "seconds first, not \"%.80s\"",
                    expression);
    int first = FIELD_COUNT - count;
    cron->allowed[SECOND] = first == MINUTE ? BIT(0) : 0;
    for (int field = first; field < FIELD_COUNT; field++)
        for (const char *item; (item = strsep(&words[field - first], ","));)
            if (!parse_item(cron, field, item))
                return fail(error, "\"%.40s\" is not a valid %s (%d to %d) in \"%.80s\"", item,
                            fields[field].label, fields[field].least, fields[field].most,
                            expression);
    return true;
}

static bool allows(const struct cron *cron, enum field field, int value)
{
    return cron->allowed[field] & BIT(value);
}

static int days_in_month(const struct tm *date)
{
    struct tm last = {.tm_year = date->tm_year, .tm_mon = date->tm_mon + 1};
    timegm(&last);
    return last.tm_mday;
}

/* As in every cron: when both the day and the weekday are given, either will do. */
static bool allows_date(const struct cron *cron, const struct tm *date)
{
    int days_left = days_in_month(date) - date->tm_mday, weeks = cron->weeks[date->tm_wday];
    bool day = allows(cron, MONTH_DAY, date->tm_mday) || (!days_left && allows(cron, MONTH_DAY, 0));
    bool weekday = allows(cron, WEEKDAY, date->tm_wday) || (weeks & BIT((date->tm_mday + 6) / 7)) ||
                   (days_left < 7 && (weeks & BIT(0)));
    return cron->starred[MONTH_DAY] || cron->starred[WEEKDAY] ? day && weekday : day || weekday;
}

/* The first match from `reading` on, where both count what a wall clock shows; or -1. */
static time_t next_reading(const struct cron *cron, time_t reading)
{
    /* A fifth Monday in February can be 40 years away. */
    for (time_t limit = reading + DAY * 366 * 40; reading < limit;) {
        struct tm at;
        if (!gmtime_r(&reading, &at))
            break;
        if (!allows(cron, MONTH, at.tm_mon + 1))
            reading += DAY * (days_in_month(&at) - at.tm_mday + 1) - reading % DAY;
        else if (!allows_date(cron, &at))
            reading += DAY - reading % DAY;
        else if (!allows(cron, HOUR, at.tm_hour))
            reading += 3600 - reading % 3600;
        else if (!allows(cron, MINUTE, at.tm_min))
            reading += 60 - reading % 60;
        else if (!allows(cron, SECOND, at.tm_sec))
            reading++;
        else
            return reading;
    }
    return -1;
}

static long utc_offset(time_t moment)
{
    struct tm local;
    return localtime_r(&moment, &local) ? local.tm_gmtoff : 0;
}

/* The first moment after `from` and up to `to` whose offset is not `offset`, or -1. */
static time_t next_clock_change(time_t from, time_t to, long offset)
{
    time_t high = from;
    do {
        from = high;
        high = to - from > DAY ? from + DAY : to;
    } while (high < to && utc_offset(high) == offset);
    if (utc_offset(high) == offset)
        return -1;
    while (high - from > 1) {
        time_t middle = from + (high - from) / 2;
        *(utc_offset(middle) == offset ? &from : &high) = middle;
    }
    return high;
}

/* Whether the clock was set back, and has shown this time before. */
static bool is_repeat(time_t moment)
{
    long earlier = utc_offset(moment - DAY), set_back = earlier - utc_offset(moment);
    return set_back > 0 && utc_offset(moment - set_back) == earlier;
}

bool cron_check(const char *expression, struct error *error)
{
    struct cron cron;
    return parse(&cron, expression, error) &&
           (next_reading(&cron, 0) >= 0 ||
            fail(error, "\"%.80s\" names a date that never comes", expression));
}

/*
 * When the clock changes, a job with set hours runs once: at the change if its time was skipped,
 * and only the first time if it is repeated. One that runs in every hour keeps its rhythm.
 */
time_t cron_next(const char *expression, time_t after)
{
    struct cron cron;
    struct error ignored;
    if (!parse(&cron, expression, &ignored))
        return -1;
    tzset();
    bool set_hours = cron.allowed[HOUR] != BIT(24) - 1;
    long offset = utc_offset(after);
    for (;;) {
        time_t reading = next_reading(&cron, after + 1 + offset), moment = reading - offset;
        if (reading < 0)
            return -1;
        time_t change = next_clock_change(after, moment, offset);
        if (change >= 0) {
            offset = utc_offset(change);
            if (set_hours && reading < change + offset)
                return change;
            after = change - 1;
        } else if (set_hours && is_repeat(moment)) {
            after = moment;
        } else {
            return moment;
        }
    }
}

static void add_field(struct buf *out, uint64_t allowed, int least, int most)
{
    const char *separator = "";
    for (int first = least; first <= most; first++) {
        int last = first;
        while (last <= most && (allowed & BIT(last)))
            last++;
        if (last > first)
            buf_printf(out, last - first > 1 ? "%s%d-%d" : "%s%d", separator, first, last - 1);
        separator = last > first ? "," : separator;
        first = last;
    }
}

char *cron_classic(const char *expression)
{
    struct cron cron;
    struct error ignored;
    static const uint8_t no_weeks[sizeof cron.weeks];
    if (!parse(&cron, expression, &ignored) || __builtin_popcountll(cron.allowed[SECOND]) > 1 ||
        allows(&cron, MONTH_DAY, 0) || memcmp(cron.weeks, no_weeks, sizeof no_weeks) != 0)
        return NULL;
    struct buf out = {0};
    for (int field = MINUTE; field < FIELD_COUNT; field++) {
        buf_add_str(&out, field == MINUTE ? "" : " ");
        if (cron.starred[field])
            buf_add_char(&out, '*');
        else
            add_field(&out, cron.allowed[field], fields[field].least, fields[field].most);
    }
    return buf_take(&out);
}
