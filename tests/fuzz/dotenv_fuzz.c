#include "src/config/dotenv.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    json_auto_t *variables = json_object();
    dotenv_parse((const char *)data, size, variables, &error);
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        if (!*name || strchr(name, '=') || json_string_length(value) > size)
            abort();
    return 0;
}
