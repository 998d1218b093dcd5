/* A table has thousands of figures, so these keep clear of printf. */
#include "cli/output/format.h"

#include "src/base/alloc.h"

#include <string.h>
#include <time.h>

static struct figure with_unit(int64_t value, const char *unit)
{
    struct figure figure = {0};
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t length = value < 0 ? 2 : 1;
    for (uint64_t higher = rest / 10; higher > 0; higher /= 10)
        length++;
    memcpy(figure.text + length, unit, strlen(unit) + 1);
    figure.text[0] = '-';
    do
        figure.text[--length] = (char)('0' + rest % 10);
    while (rest /= 10);
    return figure;
}

static struct figure with_tenths(double value, char unit)
{
    int64_t tenths = (int64_t)(value * 10 + 0.5);
    if (tenths <= 0 || tenths >= 1000)
        return with_unit((int64_t)(value + 0.5), (char[]){unit, '\0'});
    return with_unit(tenths / 10, (char[]){'.', (char)('0' + tenths % 10), unit, '\0'});
}

struct figure format_int(int64_t value)
{
    return with_unit(value, "");
}

struct figure format_size(int64_t bytes)
{
    if (bytes < 1024)
        return with_unit(bytes, "B");
    const char *unit = "KMGT";
    double size = (double)bytes / 1024;
    for (; size >= 1023.5 && unit[1]; unit++)
        size /= 1024;
    return with_tenths(size, *unit);
}

struct figure format_duration(int64_t ms)
{
    /* A unit is used from two of it on: "119m" says more than "1h". */
    static const struct {
        int64_t from, size;
        const char *name;
    } units[] = {
        {172800000, 86400000, "d"},
        {7200000, 3600000, "h"},
        {120000, 60000, "m"},
        {1000, 1000, "s"},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (ms >= units[i].from)
            return with_unit(ms / units[i].size, units[i].name);
    return with_unit(ms, "ms");
}

struct figure format_percent(double percent)
{
    return with_tenths(percent, '%');
}

struct figure format_moment(int64_t epoch_ms)
{
    struct figure figure = {0};
    time_t seconds = epoch_ms / 1000;
    struct tm local;
    if (!localtime_r(&seconds, &local) ||
        !strftime(figure.text, sizeof figure.text, "%Y-%m-%d %H:%M:%S", &local))
        return format_int(epoch_ms);
    return figure;
}
