#include "cli/client/retry.h"

#include "src/base/text.h"

bool retry_prepare(const char *method, json_t *params)
{
    static const char *const repeatable[] = {
        "ping",        "list", "describe",  "wait",      "subscribe", "stop", "reset",
        "reload_logs", "save", "cleardump", "resurrect", "apply",     "kill",
    };
    for (size_t i = 0; i < COUNT_OF(repeatable); i++)
        if (text_equal(method, repeatable[i]))
            return true;
    if (text_equal(method, "start"))
        return !json_object_get(params, "apps");
    if (text_equal(method, "scale"))
        return json_get_int(params, "instances", 0) > 0;
    if (text_equal(method, "delete")) {
        json_put_bool(params, "ignore_missing", true);
        return true;
    }
    return false;
}
