#include "cli/helpers/flag.h"

#include "src/base/text.h"

#include <string.h>

const char *helper_flag(int argc, char **argv, const char *name)
{
    for (int i = 1; i < argc; i++) {
        if (!text_starts_with(argv[i], "--") || !text_starts_with(argv[i] + 2, name))
            continue;
        const char *rest = argv[i] + 2 + strlen(name);
        if (!*rest || *rest == '=')
            return rest + (*rest == '=');
    }
    return NULL;
}
