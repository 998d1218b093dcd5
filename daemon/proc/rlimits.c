#include "daemon/proc/rlimits.h"

#include "daemon/proc/mark.h"
#include "src/config/values.h"

size_t rlimits_read(const json_t *rlimits, struct spawn_limit limits[RLIM_NLIMITS])
{
    size_t count = 0;
    const char *name;
    json_t *pair;
    json_object_foreach ((json_t *)rlimits, name, pair) {
        int resource = rlimit_resource(name);
        /* That one holds the mark, and limits nothing. */
        if (resource < 0 || resource == mark_resource() || count == RLIM_NLIMITS)
            continue;
        limits[count++] = (struct spawn_limit){
            resource,
            {(rlim_t)json_integer_value(json_array_get(pair, 0)),
             (rlim_t)json_integer_value(json_array_get(pair, 1))},
        };
    }
    return count;
}
