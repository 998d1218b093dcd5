/* pm export kubernetes: a config file as manifests. */
#include "cli/commands/targets.h"
#include "cli/config/kubernetes.h"
#include "cli/config/report.h"
#include "cli/config/yaml_writer.h"
#include "cli/output/output.h"
#include "src/base/text.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>

static json_t *objects_for(const json_t *specs, const char *image, const char *project)
{
    json_auto_t *objects = json_array();
    json_auto_t *taken = json_object();
    bool ok = true;
    for (size_t i = 0; i < json_array_size(specs); i++) {
        struct kubernetes_app app = {
            .spec = json_array_get(specs, i), .image = image, .project = project};
        app_config_load(&app.config, app.spec);
        struct error error;
        if (!kubernetes_add_objects(&app, objects, taken, &error))
            ok = !output_error("app \"%s\": %s", app.config.name, error.text);
        for (size_t note = 0; ok && note < app.notes.count; note++)
            output_warning("app \"%s\": %s", app.config.name, app.notes.items[note]);
        strlist_free(&app.notes);
    }
    return ok ? json_incref(objects) : NULL;
}

static int print_objects(json_t *objects, bool as_json)
{
    AUTO_BUF struct buf text = {0};
    if (!yaml_write_documents(&text, objects))
        return output_error("a manifest cannot hold text that is not UTF-8");
    json_auto_t *list = json_pack("{sssssO}", "apiVersion", "v1", "kind", "List", "items", objects);
    if (as_json)
        output_json(list);
    else
        output_data(&text);
    return EXIT_DONE;
}

static int run_export(struct invocation *call)
{
    const char *image = flag_text(call, "image");
    if (!text_equal(call->args.items[0], "kubernetes") && !text_equal(call->args.items[0], "k8s"))
        return output_misuse("pm exports to kubernetes, not to \"%s\"", call->args.items[0]);
    if (!image || !*image || strpbrk(image, " \t\n"))
        return output_misuse("name the container image: --image IMAGE");
    const char *path = call->args.count > 1 ? call->args.items[1] : config_file_default();
    if (!path)
        return output_misuse("there is no config file here; name one");

    /* Paths start from the file's folder, as __dirname has it, wherever the caller stands. */
    AUTO_FREE char *identity = config_file_identity(path), *real = realpath(identity, NULL);
    AUTO_FREE char *project = path_parent(real ? real : identity);
    struct config_request request = {.path = path,
                                     .env_name = flag_text(call, "env"),
                                     .only = flag_text(call, "only"),
                                     .folder = project,
                                     .without_environment = true};
    json_auto_t *specs = config_load_and_report(&request);
    json_auto_t *objects = specs ? objects_for(specs, image, project) : NULL;
    return objects ? print_objects(objects, call->json) : EXIT_FAILED;
}

static const struct flag flags[] = {
    {"image", 0, "IMAGE", "The container image, whose working folder holds the project"},
    ENV_FLAG,
    ONLY_FLAG,
    {0},
};

const struct command export_command = {
    .name = "export",
    .usage = "kubernetes [FILE] --image IMAGE",
    .summary = "Print a config file as Kubernetes manifests",
    .run = run_export,
    .flags = flags,
    .min_args = 1,
    .max_args = 2,
    .completes = COMPLETE_FILES,
    .local_only = true,
    .keeps_root = true,
};
