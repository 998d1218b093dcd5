#include "cli/pm2_names.h"

#include "src/base/text.h"
#include "src/os/path.h"

#include <stdlib.h>

static const char *program_name;

void pm2_names_adopt(const char *program)
{
    program_name = path_name(program);
    /* PM_HOME wins: by that, an app that calls pm2 reaches its own daemon. */
    const char *own = getenv("PM_HOME"), *theirs = pm2_names_variable("PM2_HOME");
    if (!theirs || (own && *own))
        return;
    /* A folder to itself, since a real PM2 may have its logs/ and pids/ there. */
    AUTO_FREE char *home = xasprintf("%s/pm", theirs);
    setenv("PM_HOME", home, true);
}

const char *pm2_names_command(void)
{
    return text_equal(program_name, "pm2-runtime") ? "runtime" : NULL;
}

const char *pm2_names_variable(const char *name)
{
    const char *value =
        text_equal(program_name, "pm2") || pm2_names_command() ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

void pm2_names_add_defaults(json_t *app)
{
    static const struct {
        const char *variable, *key;
    } defaults[] = {
        {"PM2_KILL_SIGNAL", "kill_signal"},
        {"PM2_KILL_TIMEOUT", "kill_timeout"},
        {"PM2_KILL_USE_MESSAGE", "shutdown_with_message"},
        {"PM2_GRACEFUL_LISTEN_TIMEOUT", "listen_timeout"},
    };
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!json_object_get(app, defaults[i].key))
            json_put_str(app, defaults[i].key, pm2_names_variable(defaults[i].variable));
}
