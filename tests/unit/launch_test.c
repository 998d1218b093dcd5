/* Settings and files go in; "@" in either, and in the expected text, is the scratch folder. */
#include "src/base/text.h"
#include "src/launch/launch.h"
#include "src/os/file.h"
#include "src/os/path.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NODE_SCRIPT "#!/usr/bin/env node\n"
#define NPM_START "{'script':'npm','args':'start','instances':2}"

static char *root;
static struct launch launch;
static struct error error;

static char *replace(const char *text, const char *from, const char *to)
{
    struct buf out = {0};
    for (const char *at; (at = strstr(text, from)); text = at + strlen(from))
        buf_printf(&out, "%.*s%s", (int)(at - text), text, to);
    buf_add_str(&out, text);
    return buf_take(&out);
}

static void write_bytes(const char *name, const char *bytes, size_t size, mode_t mode)
{
    AUTO_FREE char *path = path_join(root, name);
    AUTO_FREE char *folder = path_parent(path);
    assert_true(folder_create(folder, 0755));
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    assert_true(fd_write_all(fd, bytes, size));
}

static void file(const char *name, const char *text)
{
    write_bytes(name, text, strlen(text), 0644);
}

static void script(const char *name, const char *text)
{
    write_bytes(name, text, strlen(text), 0755);
}

static void binary(const char *name)
{
    write_bytes(name, "\177ELF\0", 5, 0755);
}

/* JSON, with single quotes. */
static json_t *parse(const char *text)
{
    AUTO_FREE char *quoted = replace(text, "'", "\"");
    AUTO_FREE char *full = replace(quoted, "@/", root);
    json_t *value = json_read(full, strlen(full), &error);
    assert_non_null(value);
    return value;
}

static void package(const char *folder, const char *scripts)
{
    AUTO_FREE char *quoted = replace(scripts, "'", "\"");
    AUTO_FREE char *text = xasprintf(
        "\xEF\xBB\xBF{\"name\":\"shop\",\"config\":{\"port\":81},\"scripts\":%s}", quoted);
    AUTO_FREE char *path = path_join(folder, "package.json");
    file(path, text);
}

static void start_script(const char *line)
{
    AUTO_FREE char *scripts = xasprintf("{'start':'%s'}", line);
    package(".", scripts);
}

static json_t *load(struct app_config *config, const char *settings)
{
    json_t *app = parse(settings);
    AUTO_STRLIST struct strlist problems = {0};
    json_t *spec = spec_normalize(app, root, &problems, &problems);
    json_decref(app);
    if (!spec)
        fail_msg("%s", problems.items[0]);
    app_config_load(config, spec);
    return spec;
}

static bool resolve(const char *settings)
{
    struct app_config config;
    json_t *spec = load(&config, settings);
    json_t *caller = parse("{'PATH':'@/bin','HOME':'@/home'}");
    json_t *environment = launch_environment(&config, caller, NULL);
    launch_free(&launch);
    bool resolved = launch_resolve(&launch, &config, environment, &error);
    json_decref(environment);
    json_decref(caller);
    json_decref(spec);
    return resolved;
}

static void assert_text(const char *actual, const char *expected)
{
    AUTO_FREE char *short_form = replace(actual ? actual : "unset", root, "@/");
    assert_string_equal(short_form, expected);
}

static void assert_runs(const char *settings, const char *expected)
{
    static const char *const runtimes[] = {"binary", "script", "node", "bun"};
    if (!resolve(settings))
        fail_msg("%s: %s", settings, error.text);
    assert_string_equal(launch.program, launch.argv.items[0]);
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s%s:", runtimes[launch.runtime], launch.cluster ? " cluster" : "");
    for (char **word = launch.argv.items; *word; word++)
        buf_printf(&text, strchr(*word, ' ') ? " <%s>" : " %s", *word);
    AUTO_FREE char *found_on_path = xasprintf("%sbin/", root);
    AUTO_FREE char *short_form = replace(text.data, found_on_path, "");
    assert_text(short_form, expected);
}

static void assert_refused(const char *settings, const char *part)
{
    assert_false(resolve(settings));
    if (!strstr(error.text, part))
        fail_msg("no \"%s\" in: %s", part, error.text);
}

static void assert_variable(const char *name, const char *expected)
{
    assert_text(json_get_str(launch.variables, name), expected);
}

static int set_up(UNUSED void **state)
{
    char folder[] = "/tmp/pm-launch.XXXXXX";
    assert_non_null(mkdtemp(folder));
    root = xasprintf("%s/", folder);
    static const char *const binaries[] = {"bin/node", "bin/bash", "bin/python3", "bin/sleep",
                                           "bin/pnpm"};
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        binary(binaries[i]);
    static const char *const tools[] = {"bin/npm",
                                        "bin/npx",
                                        "bin/yarn",
                                        "node_modules/.bin/next",
                                        "node_modules/.bin/tsx",
                                        "node_modules/.bin/nodemon",
                                        "node_modules/tsx/dist/cli.mjs"};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        script(tools[i], NODE_SCRIPT);
    file("app.js", "");
    return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

static int tear_down(UNUSED void **state)
{
    launch_free(&launch);
    int status = nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(root);
    return status;
}

static void interpreter_is_chosen_then_by_shebang_then_by_extension(UNUSED void **state)
{
    assert_runs("{'script':'app.js','node_args':'--a','args':'b'}", "node: node --a @/app.js b");
    assert_text(launch.script, "@/app.js");
    assert_text(launch.interpreter, "node");
    file("job.js", "\xEF\xBB\xBF#!/usr/bin/env -S python3 -u\r\n");
    assert_runs("{'script':'job.js'}", "script: python3 -u @/job.js");
    assert_runs("{'script':'job.js','interpreter':'bash'}", "script: bash @/job.js");
    file("my job.py", "#!/no/such/python\n");
    assert_runs("{'script':'my job.py'}", "script: python3 <@/my job.py>");
    file("www", "require('http')");
    assert_runs("{'script':'www'}", "node: node @/www");
    file("api/index.js", "");
    assert_runs("{'script':'api'}", "node: node @/api");
    file("app.ts", "");
    binary("bin/bun");
    assert_runs("{'script':'app.ts'}", "bun: bun @/app.ts");
}

static void nvm_gives_the_newest_of_a_version(UNUSED void **state)
{
    binary("home/.nvm/versions/node/v20.9.0/bin/node");
    binary("home/.nvm/versions/node/v20.10.0/bin/node");
    assert_runs("{'script':'app.js','interpreter':'node@20'}",
                "node: @/home/.nvm/versions/node/v20.10.0/bin/node @/app.js");
    assert_refused("{'script':'app.js','interpreter':'node@2'}", "nvm");
}

static void commands_are_found_on_path_and_among_packages(UNUSED void **state)
{
    assert_runs("{'script':'sleep','args':'9'}", "binary: sleep 9");
    assert_text(launch.interpreter, "none");
    assert_runs("{'script':'next','args':'start'}", "node: node @/node_modules/.bin/next start");
    assert_runs("{'script':'npm','args':'start'}", "script: node npm start");
    file("serve", "");
    assert_runs("{'script':'serve'}", "node: node @/serve");
}

static void command_strings_leave_no_shell_behind(UNUSED void **state)
{
    assert_runs("{'script':'sleep \\'9 9\\'','args':'1'}", "binary: sleep <9 9> 1");
    assert_runs("{'script':'app.js --x'}", "node: node @/app.js --x");
    assert_runs("{'script':'cd a; A=1 sleep $B >c # d','args':['e;f']}",
                "script: bash -c <cd a; A=1 exec sleep $B >c 'e;f'>");
    assert_runs("{'script':'sleep 1 | sleep 2'}", "script: bash -c <sleep 1 | sleep 2>");
    assert_runs("{'script':'trap a EXIT; sleep 1'}", "script: bash -c <trap a EXIT; sleep 1>");
    assert_runs("{'script':'sleep 1; exit 3'}", "script: bash -c <sleep 1; exit 3>");
    assert_runs("{'script':'exit 3'}", "script: bash -c <exit 3>");
}

static void errors_name_what_is_missing(UNUSED void **state)
{
    assert_refused("{'script':'gone.js'}", "script not found: /tmp/");
    assert_refused("{'script':'gone --fast'}", "gone is no command");
    assert_refused("{'script':'app.js','cwd':'gone'}", "/gone: No such file");
    assert_refused("{'script':'bin'}", "is a folder");
    assert_refused("{'script':'app.js','interpreter':'deno'}", "interpreter deno");
    assert_refused("{'script':'app.js','interpreter':'none'}", "not executable");
    file("job", "#!/no/ruby\n");
    assert_refused("{'script':'job'}", "interpreter /no/ruby");
    write_bytes("tool", "\177ELF\0", 5, 0644);
    assert_refused("{'script':'tool'}", "chmod +x");
    AUTO_FREE char *fifo = path_join(root, "fifo");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    assert_refused("{'script':'fifo'}", "not a regular file");
}

static void cluster_is_for_node_and_bun_with_instances(UNUSED void **state)
{
    assert_runs("{'script':'app.js','instances':1}", "node cluster: node @/app.js");
    assert_runs("{'script':'app.js','exec_mode':'cluster'}", "node cluster: node @/app.js");
    assert_runs("{'script':'app.js','instances':2,'exec_mode':'fork'}", "node: node @/app.js");
    assert_runs("{'script':'app.js','instances':2,'listen':'80'}", "node: node @/app.js");
    assert_runs("{'script':'sleep','instances':2}", "binary: sleep");
    assert_runs("{'script':'sleep 1 | sleep 2','instances':2}",
                "script: bash -c <sleep 1 | sleep 2>");
    file("job.py", "");
    assert_runs("{'script':'job.py','instances':2}", "script: python3 @/job.py");
    assert_refused("{'script':'job.py','exec_mode':'cluster'}", "python3 is not Node or Bun");
    binary("bin/bun");
    assert_runs("{'script':'app.js','interpreter':'bun','instances':2}",
                "bun cluster: bun @/app.js");
    start_script("bun run app.js");
    assert_runs("{'script':'bun start','instances':2}", "bun cluster: bun run app.js");
}

static void package_scripts_are_seen_through(UNUSED void **state)
{
    package(".",
            "{'start':'npm run -s serve -- --a','serve':'next start -p $npm_package_config_port'}");
    assert_runs("{'script':'npm','args':'start -- b','instances':2,'node_args':'--flag'}",
                "node cluster: node --flag @/node_modules/.bin/next start -p 81 --a b");
    assert_text(launch.script, "@/bin/npm");
    assert_null(launch.setup);
    assert_null(launch.folder);
    assert_variable("npm_lifecycle_event", "serve");
    assert_variable("npm_package_name", "shop");
    assert_variable("PATH", "@/node_modules/.bin:/tmp/node_modules/.bin:/node_modules/.bin:@/bin");

    start_script("node app.js");
    static const char *const commands[] = {"yarn start -x", "yarn run start -- -x", "pnpm start -x",
                                           "node --run start -- -x", "npm run start --a=1 -- -x"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        AUTO_FREE char *settings = xasprintf("{'script':'%s','instances':2}", commands[i]);
        assert_runs(settings, "node cluster: node app.js -x");
    }
    assert_variable("npm_config_a", "1");
    assert_runs("{'script':'yarn next','instances':2}",
                "node cluster: node @/node_modules/.bin/next");
    assert_runs("{'script':'npx next','instances':2}",
                "node cluster: node @/node_modules/.bin/next");
    binary("other/node");
    assert_runs("{'script':'npm','args':'start','instances':2,'interpreter':'other/node'}",
                "node cluster: @/other/node app.js");
}

static void the_server_runs_where_the_package_is(UNUSED void **state)
{
    package("api", "{'start':'node a.js'}");
    start_script("cd api && npm start");
    assert_runs(NPM_START, "node cluster: node a.js");
    assert_text(launch.folder, "@/api");
    assert_null(launch.setup);
    assert_runs("{'script':'npm --prefix api start','instances':2}", "node cluster: node a.js");
    assert_variable("PWD", "@/api");
    file("api/src/x", "");
    assert_runs("{'script':'npm start','cwd':'api/src','instances':2}", "node cluster: node a.js");
    assert_text(launch.folder, "@/api");
}

static void launchers_are_rewritten(UNUSED void **state)
{
    start_script("export A=1; B=$A cross-env C=3 env D=4 tsx --tsconfig t.json app.ts ${E:-5}");
    assert_runs(NPM_START, "node cluster: node --import tsx app.ts 5");
    assert_variable("B", "1");
    assert_variable("C", "3");
    assert_variable("D", "4");
    assert_variable("TSX_TSCONFIG_PATH", "t.json");
    assert_runs("{'script':'app.js','interpreter':'tsx','instances':2}",
                "node cluster: node --import tsx @/app.js");
    assert_runs("{'script':'node_modules/tsx/dist/cli.mjs','args':'a.ts','instances':2}",
                "node cluster: node --import tsx a.ts");
    start_script("A=1 && HOME=/h && node app.js");
    assert_runs(NPM_START, "node cluster: node app.js");
    assert_variable("A", "unset");
    assert_variable("HOME", "/h");
    file("nodemon.js", "");
    assert_runs("{'script':'nodemon.js','instances':2}", "node cluster: node @/nodemon.js");
}

static void shims_give_way_to_their_target(UNUSED void **state)
{
    script("node_modules/.bin/web", "#!/bin/sh\nbasedir=$(dirname \"$0\")\n"
                                    "  export NODE_PATH=\"/store\"\n"
                                    "if [ -x \"$basedir/node\" ]; then\n"
                                    "  exec node  \"$basedir/../web/cli.js\" \"$@\"\n");
    assert_runs("{'script':'web','args':'a'}", "node: node @/node_modules/.bin/../web/cli.js a");
    start_script("web");
    assert_runs(NPM_START, "node cluster: node @/node_modules/.bin/../web/cli.js");
    assert_variable("NODE_PATH", "/store");
    script("node_modules/.bin/web",
           "#!/bin/sh\nbasedir=${link%/*}\n"
           "  export NODE_PATH=\"$basedir_abs\"/'../store'\n"
           "elif [ -x \"$basedir/node\" ]; then\n"
           "  exec node  \"$basedir_win\"/'../web/cli.js' \"$@\"\n"
           "  exec node  --flag \"$basedir_abs\"/'../web/cli.js' \"$@\"\n");
    assert_runs(NPM_START, "node cluster: node --flag @/node_modules/.bin/../web/cli.js");
    assert_variable("NODE_PATH", "@/node_modules/.bin/../store");
    script("start.sh", "#!/bin/bash\nbasedir=.\nprepare\nexec node \"$basedir/app.js\" \"$@\"\n");
    assert_runs("{'script':'start.sh'}", "script: /bin/bash @/start.sh");
}

static void earlier_commands_become_the_setup(UNUSED void **state)
{
    start_script("a | b && node migrate.js && node app.js");
    assert_runs(NPM_START, "node cluster: node app.js");
    assert_text(launch.setup, "a | b && node migrate.js");
    start_script("may-fail; MODE=live node app.js");
    assert_runs(NPM_START, "node cluster: node app.js");
    assert_text(launch.setup, "unset MODE; may-fail; true");
    package(".", "{'prestart':'a # b','start':'c && node app.js'}");
    assert_runs(NPM_START, "node cluster: node app.js");
    assert_text(launch.setup, "( export npm_lifecycle_event=prestart; "
                              "export npm_lifecycle_script='a # b'; a # b\n) && ( c\n)");
    start_script("npm ci && remix-serve");
    assert_runs(NPM_START, "script cluster: /usr/bin/env remix-serve");
    assert_text(launch.setup, "npm ci");
}

static void what_cannot_be_seen_through_runs_only_alone(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"node app.js | pino", "pipeline"},
        {"node a.js & node b.js", "an app of its own"},
        {"node a.js || node b.js", "which command"},
        {"node app.js > log", "out_file"},
        {"nodemon app.js", "`watch`"},
        {"node --watch app.js", "`watch`"},
        {"nest start", "dist/main.js"},
        {". ./env && node app.js", "env_file"},
        {"a || cd b && node app.js", "may or may not"},
        {"node app.js $(date)", "$(date)"},
        {"node app.js $NODE_APP_INSTANCE", "in each instance"},
        {"npm run -w api start", "npm -w"},
        {"npm start", "without end"},
        {"npm run gone", "no script \"gone\""},
        {"python3 app.py", "--listen"},
        {"gone", "gone was not found"},
        {"A=1", "without a command"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_script(cases[i][0]);
        assert_refused(NPM_START, cases[i][1]);
        assert_runs("{'script':'npm start','exec_mode':'cluster'}", "script: node npm start");
        assert_null(launch.variables);
    }
    AUTO_BUF struct buf doubling = {0};
    buf_add_str(&doubling, "export A=a");
    for (int i = 0; i < 100; i++)
        buf_add_str(&doubling, i < 16 ? " A=$A$A" : " B=$A");
    buf_add_str(&doubling, "; node app.js");
    start_script(doubling.data);
    assert_refused(NPM_START, "more than 2 MiB");
    file("package.json", "{");
    assert_refused(NPM_START, "/package.json: ");
}

static void a_program_under_plug_n_play_is_refused_with_the_cure(UNUSED void **state)
{
    file(".pnp.cjs", "");
    start_script("zipped start");
    assert_refused(NPM_START, "set nodeLinker");
}

static void assert_environment(const char *settings, const char *caller_text, const char *expected)
{
    struct app_config config;
    json_t *spec = load(&config, settings);
    json_t *caller = parse(caller_text);
    AUTO_STRLIST struct strlist warnings = {0};
    json_auto_t *from_files = launch_read_env_files(&config, &warnings, &error);
    json_t *environment = from_files ? launch_environment(&config, caller, from_files) : NULL;
    AUTO_BUF struct buf text = {0};
    const char *name;
    json_t *value;
    json_object_foreach (environment, name, value)
        if (!text_starts_with(name, "P"))
            buf_printf(&text, "%s=%s ", name, json_string_value(value));
    buf_printf(&text, "PORT=%s%s",
               json_object_get(environment, "PORT") ? json_get_str(environment, "PORT") : "",
               warnings.count ? " warned" : "");
    assert_string_equal(text.data, expected);
    assert_string_equal(json_get_str(environment, "PYTHONUNBUFFERED"), "1");
    assert_string_equal(json_get_str(environment, "PWD"), config.cwd);
    assert_non_null(json_get_str(environment, "PATH"));
    json_decref(environment);
    json_decref(caller);
    json_decref(spec);
}

static void environment_is_built_in_layers(UNUSED void **state)
{
    file(".env", "B=file\nC=file\n");
    assert_environment("{'script':'a','env_file':['.env','gone'],'port':80,'env_name':'live',"
                       "'env':{'C':'env','D':'env','PORT':1},'env_live':{'D':'live'}}",
                       "{'A':'caller','B':'caller'}",
                       "A=caller B=file C=env D=live PORT=80 warned");
    assert_environment("{'script':'a'}",
                       "{'NODE_CHANNEL_FD':'3','LISTEN_FDS':'1','name':'n',"
                       "'LISTEN_HOST':'h'}",
                       "name=n LISTEN_HOST=h PORT=");
    assert_environment("{'script':'a'}", "{'pm_id':'3','name':'n','NOTIFY_SOCKET':'s'}", "PORT=");
    const char *caller = "{'A':'1','BAD':'2','C':'3'}";
    assert_environment("{'script':'a','filter_env':['A']}", caller, "C=3 PORT=");
    assert_environment("{'script':'a','filter_env':'A'}", caller, "BAD=2 C=3 PORT=");
    assert_environment("{'script':'a','filter_env':true,'env':{'A':'4'}}", caller, "A=4 PORT=");
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(interpreter_is_chosen_then_by_shebang_then_by_extension),
        IN_SCRATCH(nvm_gives_the_newest_of_a_version),
        IN_SCRATCH(commands_are_found_on_path_and_among_packages),
        IN_SCRATCH(command_strings_leave_no_shell_behind),
        IN_SCRATCH(errors_name_what_is_missing),
        IN_SCRATCH(cluster_is_for_node_and_bun_with_instances),
        IN_SCRATCH(package_scripts_are_seen_through),
        IN_SCRATCH(the_server_runs_where_the_package_is),
        IN_SCRATCH(launchers_are_rewritten),
        IN_SCRATCH(shims_give_way_to_their_target),
        IN_SCRATCH(earlier_commands_become_the_setup),
        IN_SCRATCH(what_cannot_be_seen_through_runs_only_alone),
        IN_SCRATCH(a_program_under_plug_n_play_is_refused_with_the_cure),
        IN_SCRATCH(environment_is_built_in_layers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
