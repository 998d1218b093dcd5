/* The method table: what it refuses, and that pm-protocol(7) says the same. */
#include "daemon/control/methods.h"
#include "daemon/decisions/lifecycle.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

/* The reason, or "" if it is accepted. */
static const char *refusal(const char *name, const char *text)
{
    static struct error error;
    AUTO_FREE char *quoted = xstrdup(text);
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    json_auto_t *params = json_read(quoted, strlen(quoted), &error);
    assert_non_null(params);
    return method_accepts(method_find(name, params), params, &error) ? "" : error.text;
}

static void refuses_what_is_not_declared(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"flush", "{'target':['a']}",
         "flush has no parameter \"target\"; did you mean \"targets\"?"},
        {"ping", "{'usage':true}", "ping has no parameter \"usage\"; it takes none"},
        {"cleardump", "{'force':true}", "cleardump has no parameter \"force\"; it takes none"},
        {"kill", "{'targets':['a']}", "kill has no parameter \"targets\"; it takes keep_list"},
        {"resurrect", "{'targets':['a']}", "resurrect has no parameter \"targets\""},
        {"start", "{'apps':[],'targets':['a']}",
         "start with \"apps\" has no parameter \"targets\""},
        {"start", "{'apps':[],'dry_run':true}", "start with \"apps\" has no parameter \"dry_run\""},
        {"start", "{'names':['a'],'env':{}}", "start with \"targets\" has no parameter \"env\""},
        {"start", "{'apps':[],'existing':'x'}",
         "\"existing\" must be refuse, restart, reload or add"},
        {"start", "{'apps':[],'env':true}", "\"env\" must be an object of strings"},
        {"restart", "{'targets':['a'],'env':{'A':1}}", "\"env\" must be an object of strings"},
        {"list", "{'env':{}}", "\"env\" must be true or false"},
        {"list", "{'targets':null}", "\"targets\" must be an array of strings and ids"},
        {"list", "['a']", "parameters go by name"},
        {"stop", "{'targets':['a'],'names':['b']}", "give \"targets\" or \"names\", not both"},
        {"stop", "{}", "\"targets\" or \"names\" is missing"},
        {"scale", "{'name':'a'}", "\"instances\" or \"delta\" is missing"},
        {"scale", "{'name':'a','instances':1,'delta':1}", "give \"instances\" or \"delta\", not"},
        {"signal", "{'targets':['a']}", "\"signal\" is missing"},
        {"wait", "{'targets':['a'],'status':7}", "\"status\" must be online, stopped"},
        {"subscribe", "{'after':-1}", "\"after\" must be an event's seq, or \"now\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!text_starts_with(refusal(cases[i][0], cases[i][1]), cases[i][2]))
            fail_msg("%s %s: '%s'", cases[i][0], cases[i][1], refusal(cases[i][0], cases[i][1]));
}

static void accepts_what_released_clients_send(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"ping", "[]"},
        {"ping", "null"},
        {"list", "{'cwd':'/','ignore_missing':true}"},
        {"start", "{'cwd':'/','parallel':2,'targets':['a'],'wait':false,'progress':true}"},
        {"start", "{'cwd':'/','parallel':2,'apps':[{}],'existing':'add','env':{},'wait':false}"},
        {"restart", "{'cwd':'/','parallel':2,'targets':['a'],'settings':{},'env':{'A':'1'}}"},
        {"apply", "{'cwd':'/','parallel':2,'apps':[],'env':{},'dry_run':false,'prune':'/a'}"},
        {"stop", "{'cwd':'/','parallel':2,'targets':['a'],'progress':true}"},
        {"delete", "{'names':['a'],'ignore_missing':true,'parallel':2}"},
        {"reload_logs", "{'progress':true}"},
        {"cleardump", "{'progress':true}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(refusal(cases[i][0], cases[i][1]), "");
}

static void wait_takes_every_status(UNUSED void **state)
{
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        AUTO_FREE char *params = xasprintf("{'targets':['a'],'status':'%s'}",
                                           lifecycle_status(&(struct lifecycle){.phase = phase}));
        assert_string_equal(refusal("wait", params), "");
    }
}

static char *manual_section(const char *heading, const char *next_heading)
{
    AUTO_FREE char *path = xasprintf("%s/man/pm-protocol.7", getenv("PM_SOURCE"));
    AUTO_BUF struct buf text = {0};
    assert_true(file_read(path, &text, SIZE_MAX / 2));
    const char *start = strstr(text.data, heading);
    return xstrndup(start, strstr(start, next_heading) - start);
}

/* Both give {name: whether it is required}. The alternative to a required one counts as that. */
static json_t *documented_parameters(char *words)
{
    json_t *parameters = json_object();
    bool required = true;
    for (const char *word; (word = strsep(&words, " "));) {
        required = required && !text_equal(word, "Op");
        if (*word >= 'a' && *word <= 'z')
            json_put_bool(parameters, word, required);
        if (text_equal(word, "targets")) {
            json_put_bool(parameters, "names", required);
            json_put_bool(parameters, "cwd", false);
            json_put_bool(parameters, "ignore_missing", false);
        }
    }
    return parameters;
}

static json_t *declared_parameters(const struct method *method)
{
    json_t *parameters = json_object();
    for (const struct parameter *at = method->parameters; at->name; at++) {
        if (at->presence != PARAMETER_LEGACY && !json_object_get(parameters, at->name))
            json_put_bool(parameters, at->name, at->presence == PARAMETER_REQUIRED);
        if (at->alternative)
            json_put_bool(parameters, at->alternative, at->presence == PARAMETER_REQUIRED);
    }
    return parameters;
}

static void the_manual_has_each_method_with_its_parameters(UNUSED void **state)
{
    AUTO_FREE char *section = manual_section(".Sh METHODS", ".Ss Legacy");
    const struct method *method = methods;
    for (char *rest = section, *line; (line = strsep(&rest, "\n"));) {
        if (!text_starts_with(line, ".It Cm "))
            continue;
        line += strlen(".It Cm ");
        const char *name = strsep(&line, " ");
        assert_non_null(method->name);
        assert_string_equal(name, method->name);
        json_auto_t *documented = documented_parameters(line);
        json_auto_t *declared = declared_parameters(method++);
        if (!json_equal(documented, declared))
            fail_msg("the parameters of %s differ", name);
    }
    assert_null(method->name);
}

static void the_manual_has_the_legacy_parameters(UNUSED void **state)
{
    json_auto_t *documented = json_object(), *declared = json_object();
    AUTO_FREE char *section = manual_section(".Ss Legacy", ".Sh");
    for (char *rest = section, *line; (line = strsep(&rest, "\n"));) {
        if (!text_starts_with(line, ".It Va "))
            continue;
        line += strlen(".It Va ");
        const char *name = strsep(&line, " ");
        json_put(documented, name, documented_parameters(line));
        json_put(declared, name, json_object());
    }
    for (const struct method *method = methods; method->name; method++)
        for (const struct parameter *at = method->parameters; at->name; at++)
            if (at->presence == PARAMETER_LEGACY) {
                assert_non_null(json_object_get(declared, at->name));
                json_put_bool(json_object_get(declared, at->name), method->name, true);
            }
    assert_true(json_equal(documented, declared));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_what_is_not_declared),
        cmocka_unit_test(accepts_what_released_clients_send),
        cmocka_unit_test(wait_takes_every_status),
        cmocka_unit_test(the_manual_has_each_method_with_its_parameters),
        cmocka_unit_test(the_manual_has_the_legacy_parameters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
