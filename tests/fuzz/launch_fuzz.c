/*
 * Lines: `script`, then the "start", "prestart" and "other" scripts of package.json, then the text
 * of the package program "tool". Whatever they hold, the result is whole or the failure has a
 * reason. Resolution only reads, in a scratch folder, and nothing is executed.
 */
#include "src/launch/launch.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <assert.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *root;

static void write_file(const char *name, const char *text, mode_t mode)
{
    AUTO_FREE char *path = path_join(root, name);
    AUTO_FREE char *folder = path_parent(path);
    folder_create(folder, 0700);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    if (!fd_write_all(fd, text, strlen(text)))
        abort();
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void create_scratch(void)
{
    static const char *const programs[] = {"node", "bun",       "npm",     "npx", "yarn", "pnpm",
                                           "tsx",  "cross-env", "python3", "env", "sh",   "bash"};
    root = path_join(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "pm-launch-XXXXXX");
    if (!mkdtemp(root))
        abort();
    atexit(remove_scratch);
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        AUTO_FREE char *name = path_join("bin", programs[i]);
        write_file(name, "\177ELF", 0700);
    }
    write_file("app.js", "", 0600);
    write_file("app.ts", "", 0600);
    write_file("app.py", "", 0600);
    write_file("sub/package.json", "{\"scripts\":{\"start\":\"node .\"},\"main\":\"x.js\"}", 0600);
    write_file("sub/x.js", "", 0600);
}

/* Only "./" may have a slash, which keeps paths in the scratch folder. */
static bool names_other_folders(const char *text)
{
    for (const char *at = text; (at = strchr(at, '/')); at++)
        if (at == text || at[-1] != '.')
            return true;
    return strstr(text, "..") != NULL;
}

static void write_package(char *lines)
{
    static const char *const names[] = {"start", "prestart", "other"};
    json_auto_t *package = json_pack("{s:s,s:{}}", "name", "shop", "scripts");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *line = strsep(&lines, "\n");
        if (line && *line)
            json_put_str(json_object_get(package, "scripts"), names[i], line);
    }
    AUTO_BUF struct buf text = {0};
    json_write(&text, package);
    write_file("package.json", buf_str(&text), 0600);
    write_file("node_modules/.bin/tool", lines ? lines : "#!/usr/bin/env node\n", 0700);
}

static void check(const json_t *spec)
{
    struct app_config config;
    app_config_load(&config, spec);
    AUTO_FREE char *programs = path_join(root, "bin");
    json_auto_t *environment = json_pack("{s:s,s:s}", "PATH", programs, "HOME", root);
    struct launch launch;
    struct error error = {0};
    if (!launch_resolve(&launch, &config, environment, &error)) {
        assert(error.text[0]);
        return;
    }
    assert(launch.program[0] == '/' && launch.script && launch.interpreter);
    assert(launch.argv.count > 0 && !launch.argv.items[launch.argv.count]);
    /* Only JavaScript makes a cluster, but a setup step may have yet to install it. */
    assert(!launch.cluster || launch.setup || launch.runtime == RUNTIME_NODE ||
           launch.runtime == RUNTIME_BUN);
    launch_free(&launch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    if (names_other_folders(text))
        return -1;
    if (!root)
        create_scratch();
    char *rest = text;
    json_auto_t *app = json_pack("{s:s,s:i}", "name", "app", "instances", 2);
    json_put_str(app, "script", strsep(&rest, "\n"));
    write_package(rest);
    AUTO_STRLIST struct strlist problems = {0};
    json_auto_t *spec = spec_normalize(app, root, &problems, &problems);
    if (spec)
        check(spec);
    return 0;
}
