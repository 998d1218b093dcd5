#include "cli/command.h"

#include "cli/output/output.h"
#include "src/base/text.h"

const json_t *flag_values(const struct invocation *call, const char *name)
{
    return json_object_get(call->flags, name);
}

bool flag_given(const struct invocation *call, const char *name)
{
    return flag_values(call, name) != NULL;
}

const char *flag_text(const struct invocation *call, const char *name)
{
    const json_t *values = flag_values(call, name);
    return json_string_value(json_array_get(values, json_array_size(values) - 1));
}

bool flag_int(const struct invocation *call, const char *name, int64_t least, int64_t *value)
{
    const char *text = flag_text(call, name);
    if (!text || (text_to_int(text, value) && *value >= least))
        return true;
    output_misuse("--%s takes a whole number of at least %lld, not '%s'", name, (long long)least,
                  text);
    return false;
}
