#include "src/base/text.h"
#include "src/config/cron.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *expression = xstrndup((const char *)data, size);
    struct error error;
    if (!cron_check(expression, &error))
        return 0;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    /* Within a day of the clock going forward, or back. */
    uint64_t hash = text_hash(data, size);
    time_t after = (hash & 1 ? 1743253200 : 1761397200) + (time_t)(hash % 86400);
    time_t next = cron_next(expression, after);
    if (next <= after || cron_next(expression, next - 1) != next)
        abort();
    AUTO_FREE char *classic = cron_classic(expression);
    if (classic && cron_next(classic, next - 60) / 60 != next / 60)
        abort();
    return 0;
}
