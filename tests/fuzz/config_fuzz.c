/* Every config format but JavaScript, through to specs and what is made of them. */
#include "cli/config/document.h"
#include "cli/config/formats.h"
#include "cli/config/kubernetes.h"
#include "cli/config/pm2_dump.h"
#include "cli/config/yaml_writer.h"
#include "src/config/config_text.h"
#include "src/config/ini_file.h"
#include "src/config/spec_list.h"

#include <stdlib.h>

static void use_spec(const json_t *spec, json_t *objects, json_t *taken)
{
    AUTO_STRLIST struct strlist sentences = {0};
    json_auto_t *again = spec_normalize(spec, "/elsewhere", &sentences, &sentences);
    if (!json_equal(spec, again))
        abort();
    spec_changed_keys(spec, again, &sentences);
    if (sentences.count > 0)
        abort();
    struct kubernetes_app app = {.spec = spec, .image = "image", .project = "/here"};
    struct error error;
    app_config_load(&app.config, spec);
    kubernetes_add_objects(&app, objects, taken, &error);
    strlist_free(&app.notes);
}

/* Takes over `content`. */
static void use_document(json_t *content)
{
    AUTO_STRLIST struct strlist errors = {0}, warnings = {0};
    struct document document = {.label = "f", .content = content, .env_name = "live"};
    json_auto_t *apps = document_apps(&document, &errors, &warnings);
    json_auto_t *specs = spec_list_normalize("f", apps, "/here", &errors, &warnings);
    json_auto_t *objects = json_array();
    json_auto_t *taken = json_object();
    for (size_t i = 0; i < json_array_size(specs); i++)
        use_spec(json_array_get(specs, i), objects, taken);
    AUTO_BUF struct buf manifests = {0};
    yaml_write_documents(&manifests, objects);
    json_decref(content);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRLIST struct strlist sentences = {0};
    struct error error;
    bool needs_node;
    buf_add(&text, data, size);
    if (!config_text_clean(&text, &error))
        return 0;
    json_t *json = json5_read("f", text.data, &needs_node, &error);
    use_document(pm2_dump_apps(json, "/pm2"));
    use_document(json);
    use_document(yaml_read("f", text.data, &error));
    use_document(ini_file_parse_apps("f", text.data, &sentences, &sentences));
    return 0;
}
