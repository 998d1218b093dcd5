#include "src/os/environ.h"

#include <string.h>
#include <unistd.h>

json_t *environ_to_json(void)
{
    json_t *variables = json_object();
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || equals == *entry)
            continue;
        AUTO_FREE char *name = xstrndup(*entry, equals - *entry);
        json_put_str(variables, name, equals + 1);
    }
    return variables;
}
