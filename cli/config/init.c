/* pm init: a config file to start from. */
#include "cli/command.h"
#include "cli/output/output.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PACKAGE_SIZE_MAX ((size_t)1024 * 1024)

static json_t *read_package(void)
{
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    return file_read("package.json", &text, PACKAGE_SIZE_MAX)
               ? json_read(buf_str(&text), text.length, &ignored)
               : NULL;
}

static const char *guess_script(const json_t *package)
{
    static const char *const usual[] = {"server.js", "app.js", "index.js", "app.py", "main.py"};
    const char *main = json_get_str(package, "main");
    if (json_get_str(json_object_get(package, "scripts"), "start"))
        return "npm start";
    if (main && !strpbrk(main, "\"'\\\r\n") && access(main, F_OK) == 0)
        return main;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (access(usual[i], F_OK) == 0)
            return usual[i];
    return "app.js";
}

/* The folder's name, if it needs no quoting anywhere. */
static char *guess_name(void)
{
    AUTO_FREE char *folder = path_current();
    const char *name = folder ? path_name(folder) : "";
    size_t plain =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return xstrdup(plain > 0 && plain < 64 && !name[plain] && !text_equal(name, "all") ? name
                                                                                       : "app");
}

static char *javascript_sample(const char *name, const char *script)
{
    return xasprintf("// Every key is in pm.ini(5). 'pm check' shows how pm reads this file.\n"
                     "module.exports = {\n"
                     "  apps: [\n"
                     "    {\n"
                     "      name: '%s',\n"
                     "      script: '%s',\n"
                     "      // instances: 'max',\n"
                     "      // health_check: '/health',\n"
                     "      // max_memory_restart: '500M',\n"
                     "      env: { NODE_ENV: 'development' },\n"
                     "      env_production: { NODE_ENV: 'production' }, // with --env production\n"
                     "    },\n"
                     "  ],\n"
                     "};\n",
                     name, script);
}

static char *ini_sample(const char *name, const char *script)
{
    return xasprintf("; Every key is in pm.ini(5). 'pm check' shows how pm reads this file.\n"
                     "[app:%s]\n"
                     "script = %s\n"
                     "; instances = max\n"
                     "; health_check = /health\n"
                     "; max_memory_restart = 500M\n"
                     "env.NODE_ENV = development\n"
                     "; With --env production:\n"
                     "env_production.NODE_ENV = production\n",
                     name, script);
}

static int run_init(struct invocation *call)
{
    const char *kind = call->args.count > 0 ? call->args.items[0] : "js";
    bool ini = text_equal(kind, "ini");
    if (!ini && !text_equal(kind, "js") && !text_equal(kind, "simple"))
        return output_misuse("expected js or ini, not \"%s\"", kind);
    json_auto_t *package = read_package();
    const char *path = text_equal(json_get_str(package, "type"), "module") ? "ecosystem.config.cjs"
                                                                           : "ecosystem.config.js";
    if (ini)
        path = "pm.ini";
    AUTO_FREE char *name = guess_name();
    AUTO_FREE char *text = (ini ? ini_sample : javascript_sample)(name, guess_script(package));
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || !fd_write_all(fd, text, strlen(text)))
        return output_error("cannot write %s: %s", path, strerror(errno));
    if (call->json) {
        json_auto_t *result = json_pack("{ss}", "path", path);
        output_json(result);
    }
    output_notice("wrote %s; start it with: pm start %s", path, path);
    return EXIT_DONE;
}

const struct command init_command = {
    .name = "init",
    .aliases = "ecosystem",
    .usage = "[js | ini]",
    .summary = "Write a config file to start from",
    .run = run_init,
    .max_args = 1,
    .local_only = true,
    .keeps_root = true,
};
