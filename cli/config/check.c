/* pm check: what a config file means, and what would go wrong if it were started here. */
#include "cli/commands/targets.h"
#include "cli/config/report.h"
#include "cli/output/output.h"
#include "cli/rehearsal.h"
#include "cli/session.h"
#include "src/base/text.h"
#include "src/config/convert.h"
#include "src/launch/launch.h"

#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

struct checker {
    const char *path;
    const json_t *caller; /* its environment */
    json_t *names;        /* of the file's apps */
    json_t *listeners;    /* address: the app that has it */
    const char *app;
    struct strlist errors;
    struct strlist warnings;
};

PRINTF_LIKE(3, 4)
static void add(const struct checker *checker, struct strlist *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    strlist_add_owned(list, xasprintf("%s: app \"%s\": %s", checker->path, checker->app, text));
}

static void check_accounts(struct checker *checker, const struct app_config *config)
{
    int64_t number;
    if (config->uid && !text_to_int(config->uid, &number) && !getpwnam(config->uid))
        add(checker, &checker->errors, "uid: there is no user %s", config->uid);
    if (config->gid && !text_to_int(config->gid, &number) && !getgrnam(config->gid))
        add(checker, &checker->errors, "gid: there is no group %s", config->gid);
}

static void check_neighbours(struct checker *checker, const struct app_config *config)
{
    for (size_t i = 0; i < json_array_size(config->depends_on); i++) {
        const char *name = json_string_value(json_array_get(config->depends_on, i));
        if (!json_object_get(checker->names, name))
            add(checker, &checker->warnings,
                "depends_on: \"%s\" is not among these apps, so pm must know it already", name);
    }
    if (!config->listen || !config->autostart)
        return;
    const char *holder = json_get_str(checker->listeners, config->listen);
    if (holder && !strchr(config->listen, '/'))
        add(checker, &checker->errors, "listen: app \"%s\" has %s too", holder, config->listen);
    json_put_str(checker->listeners, config->listen, config->name);
}

/* The variables that the file and its env_file give, without the caller's. */
static json_t *own_variables(const struct app_config *config, const json_t *from_files)
{
    json_t *variables = launch_environment(config, NULL, from_files);
    struct app_config bare = {.cwd = config->cwd, .port = -1};
    json_auto_t *defaults = launch_environment(&bare, NULL, NULL);
    const char *name;
    json_t *value;
    json_object_foreach (defaults, name, value)
        if (json_equal(json_object_get(variables, name), value))
            json_object_del(variables, name);
    return variables;
}

/* What would run, or NULL. */
static json_t *resolve(struct checker *checker, const struct app_config *config)
{
    struct error error;
    struct rehearsal start;
    bool could_start = rehearsal_run(&start, config, checker->caller, &error);
    for (size_t i = 0; i < start.warnings.count; i++)
        add(checker, &checker->warnings, "%s", start.warnings.items[i]);
    if (!could_start) {
        add(checker, &checker->errors, "%s", error.text);
        rehearsal_free(&start);
        return NULL;
    }
    json_t *resolved = json_object();
    json_put(resolved, "command", json_from_strlist(&start.launch.argv));
    json_put_str(resolved, "setup", start.launch.setup);
    json_put_str(resolved, "mode", start.launch.cluster ? "cluster" : "fork");
    json_put_int(resolved, "instances", app_config_instance_count(config));
    json_put(resolved, "variables", own_variables(config, start.from_files));
    rehearsal_free(&start);
    return resolved;
}

static void check_apps(struct checker *checker, json_t *specs)
{
    for (size_t i = 0; i < json_array_size(specs); i++)
        json_put_bool(checker->names, json_get_str(json_array_get(specs, i), "name"), true);
    for (size_t i = 0; i < json_array_size(specs); i++) {
        struct app_config config;
        app_config_load(&config, json_array_get(specs, i));
        checker->app = config.name;
        check_accounts(checker, &config);
        check_neighbours(checker, &config);
        json_t *resolved = resolve(checker, &config);
        if (resolved)
            json_put(json_array_get(specs, i), "resolved", resolved);
    }
}

/* Exact, in the largest unit that divides it. */
static void add_quantity(struct buf *out, int64_t number, enum option_type type)
{
    static const struct unit {
        int64_t size;
        const char *name;
    } times[] = {{3600000, "h"}, {60000, "m"}, {1000, "s"}, {1, "ms"}},
      sizes[] = {{1 << 30, "G"}, {1 << 20, "M"}, {1 << 10, "K"}, {1, ""}};
    const struct unit *unit = type == OPTION_DURATION ? times : sizes;
    while (number % unit->size != 0)
        unit++;
    buf_printf(out, "%" PRId64 "%s", number / unit->size, number ? unit->name : "");
}

/* Values of variables are left out: this output ends up in the logs of builds. */
static void add_value(struct buf *out, const struct app_option *option, json_t *value)
{
    const char *name;
    json_t *member;
    if (option->type == OPTION_ENV) {
        json_object_foreach (value, name, member)
            buf_printf(out, "%s%s", out->length ? " " : "", name);
    } else if (option->type == OPTION_DURATION || option->type == OPTION_SIZE) {
        add_quantity(out, json_integer_value(value), option->type);
    } else if (option->type == OPTION_INSTANCES && json_integer_value(value) == 0) {
        buf_add_str(out, "max");
    } else if (json_is_string(value)) {
        buf_add_str(out, json_string_value(value));
    } else {
        json_write(out, value);
    }
}

static void print_app(const json_t *spec)
{
    output_line("%s", json_get_str(spec, "name"));
    for (size_t i = 0; i < app_option_count; i++) {
        const struct app_option *option = &app_options[i];
        json_t *value = json_object_get(spec, option->key);
        if (!value || choice_index("name|config_file", option->key) >= 0)
            continue;
        AUTO_BUF struct buf text = {0};
        add_value(&text, option, value);
        bool new_here = choice_index("env_file|kill_signal|health_check", option->key) >= 0;
        output_line("  %-22s %s%s", option->key, buf_str(&text),
                    new_here ? "  (PM2 ignores this key; pm obeys it)" : "");
    }
    const json_t *resolved = json_object_get(spec, "resolved");
    if (!resolved)
        return;
    AUTO_BUF struct buf command = {0};
    json_write(&command, json_object_get(resolved, "command"));
    if (json_get_str(resolved, "setup"))
        output_line("  %-22s %s", "first runs", json_get_str(resolved, "setup"));
    output_line("  %-22s %" PRId64 " in %s mode: %s", "runs",
                json_get_int(resolved, "instances", 1), json_get_str(resolved, "mode"),
                command.data);
}

static void print_result(const struct checker *checker, json_t *specs, bool as_json)
{
    if (as_json) {
        json_auto_t *result = json_object();
        json_put_bool(result, "valid", checker->errors.count == 0);
        json_put(result, "apps", specs ? json_incref(specs) : json_array());
        json_put(result, "errors", json_from_strlist(&checker->errors));
        json_put(result, "warnings", json_from_strlist(&checker->warnings));
        output_json(result);
    }
    for (size_t i = 0; !as_json && i < json_array_size(specs); i++)
        print_app(json_array_get(specs, i));
    config_report(&checker->errors, &checker->warnings);
    if (!as_json && checker->errors.count == 0)
        output_notice("%s is valid", checker->path);
}

static int run_check(struct invocation *call)
{
    struct config_request request = {
        .path = call->args.count > 0 ? call->args.items[0] : config_file_default(),
        .env_name = flag_text(call, "env"),
        .only = flag_text(call, "only"),
    };
    if (!request.path)
        return output_misuse("there is no config file here; name one: pm check FILE");
    json_auto_t *params = json_object();
    json_auto_t *names = json_object();
    json_auto_t *listeners = json_object();
    session_add_environment(call, params);
    struct checker checker = {.path = request.path,
                              .caller = json_object_get(params, "env"),
                              .names = names,
                              .listeners = listeners};
    json_auto_t *specs = config_file_load(&request, &checker.errors, &checker.warnings);
    check_apps(&checker, specs);
    print_result(&checker, specs, call->json);
    int code = checker.errors.count > 0 ? EXIT_FAILED : EXIT_DONE;
    strlist_free(&checker.errors);
    strlist_free(&checker.warnings);
    return code;
}

static const struct flag flags[] = {ENV_FLAG, ONLY_FLAG, {0}};

const struct command check_command = {
    .name = "check",
    .usage = "[FILE]",
    .summary = "Show how pm reads a config file, and its problems",
    .run = run_check,
    .flags = flags,
    .max_args = 1,
    .completes = COMPLETE_FILES,
    .local_only = true,
    .keeps_root = true,
};
