/* Whatever is in the stored list, what is recovered from it is whole. */
#include "daemon/storage/list/list_file.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF struct buf text = {0};
    struct error problem;
    buf_add(&text, data, size);
    json_auto_t *apps = list_file_parse(&text, &problem);
    for (size_t i = 0; i < json_array_size(apps); i++) {
        const json_t *app = json_array_get(apps, i);
        struct app_config config;
        app_config_load(&config, json_object_get(app, "spec"));
        assert(config.name && config.script && config.cwd[0] == '/');
        assert(caller_env_is_valid(json_object_get(app, "env")));
    }
    return 0;
}
