/* Durations, sizes, addresses and every other value that a flag can give. */
#include "src/config/options.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    json_auto_t *written = json_text(text);
    for (size_t i = 0; i < app_option_count; i++) {
        const struct app_option *option = &app_options[i];
        AUTO_STRLIST struct strlist warnings = {0};
        struct error error;
        json_auto_t *value = option_convert(option, written, &warnings, &error);
        json_auto_t *again = value ? option_convert(option, value, &warnings, &error) : NULL;
        bool quantity = option->type == OPTION_DURATION || option->type == OPTION_SIZE;
        if ((value && !json_equal(value, again)) || (quantity && json_integer_value(value) < 0))
            abort();
    }
    return 0;
}
