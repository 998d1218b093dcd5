#include "cli/arguments.h"

#include "cli/command_table.h"
#include "cli/flag_set.h"
#include "src/base/nearest.h"
#include "src/base/text.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long() returns for any long flag. */
#define GOT_LONG_FLAG 2

struct parser {
    struct invocation *call;
    const struct flag_set *flags;
    int argc;
    char **argv;
    int skip;
    bool greedy;    /* an optional value may be the next word */
    bool took_word; /* and an app flag's was */
    struct error *error;
};

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

static bool takes_next_word(const char *word)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        AUTO_FLAG_SET struct flag_set flags = flag_set_of(command);
        const struct known_flag *flag = flag_set_find_word(&flags, word);
        if (flag)
            return flag->takes == FLAG_VALUE_REQUIRED;
    }
    return false;
}

int arguments_find_command(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (!is_flag(argv[i]))
            return i;
        i += takes_next_word(argv[i]);
    }
    return 0;
}

static bool refuse_unknown(const struct parser *parser, const char *word)
{
    const char *command = parser->call->command->name;
    AUTO_FREE char *typed = xstrndup(word, strcspn(word, "="));
    struct nearest search = {.typed = typed + strspn(typed, "-")};
    for (size_t i = 0; i < parser->flags->count; i++)
        nearest_offer(&search, parser->flags->items[i].flag.name);
    if (search.best)
        return fail(parser->error, "'%s' has no flag %s; did you mean --%s?", command, typed,
                    search.best);
    if (parser->call->command->app_flags)
        return fail(parser->error, "'%s' has no flag %s; the app's own arguments go after --",
                    command, typed);
    return fail(parser->error, "'%s' has no flag %s; see 'pm %s --help'", command, typed, command);
}

static bool record(const struct parser *parser, const struct known_flag *known, const char *text)
{
    struct invocation *call = parser->call;
    if (known->app)
        return app_flag_apply(known->app, text, call->settings, parser->error);
    if (!flag_given(call, known->flag.name))
        json_put(call->flags, known->flag.name, json_array());
    json_array_append_new(json_object_get(call->flags, known->flag.name),
                          json_text(text ? text : ""));
    return true;
}

static const char *next_word(const struct parser *parser)
{
    bool exists = optind < parser->argc && optind != parser->skip;
    return exists && !is_flag(parser->argv[optind]) ? parser->argv[optind] : NULL;
}

static bool take_flag(struct parser *parser, const struct known_flag *known)
{
    const char *text = optarg;
    if (known->takes == FLAG_VALUE_OPTIONAL && !text && parser->greedy && next_word(parser)) {
        text = parser->argv[optind++];
        parser->took_word |= known->app != NULL;
    }
    bool taken = record(parser, known, text);
    /* --stop-exit-codes 3 4 */
    bool numbers = known->app && known->app->option->type == OPTION_EXIT_CODES;
    for (int64_t code;
         taken && numbers && next_word(parser) && text_to_int(next_word(parser), &code);)
        taken = record(parser, known, parser->argv[optind++]);
    return taken;
}

/* `word` is where getopt_long() found `got`. An abbreviation, which it allows, is refused. */
static bool take_result(struct parser *parser, int got, const char *word)
{
    bool is_long = word[1] == '-';
    const struct known_flag *known =
        is_long ? flag_set_find(parser->flags, word + 2, strcspn(word + 2, "="))
                : flag_set_find_letter(parser->flags, got == ':' || got == '?' ? optopt : got);
    if (!known)
        return refuse_unknown(parser, word);
    if (got == ':')
        return fail(parser->error, "--%s needs a value", known->flag.name);
    if (got == '?')
        return fail(parser->error, "--%s takes no value", known->flag.name);
    return take_flag(parser, known);
}

static struct option *getopt_tables(const struct flag_set *flags, struct buf *letters)
{
    struct option *longs = xcalloc(flags->count + 1, sizeof *longs);
    buf_add_str(letters, "-:");
    for (size_t i = 0; i < flags->count; i++) {
        const struct known_flag *known = &flags->items[i];
        longs[i] = (struct option){known->flag.name, known->takes, NULL, GOT_LONG_FLAG};
        if (known->flag.letter) {
            buf_add_char(letters, known->flag.letter);
            buf_add(letters, "::", known->takes);
        }
    }
    return longs;
}

static bool read_words(struct parser *parser)
{
    struct invocation *call = parser->call;
    AUTO_BUF struct buf letters = {0};
    AUTO_FREE struct option *longs = getopt_tables(parser->flags, &letters);
    optind = 0; /* starts getopt afresh */
    getopt_long(1, parser->argv, letters.data, longs, NULL);
    while (optind < parser->argc && strcmp(parser->argv[optind], "--") != 0) {
        const char *word = parser->argv[optind];
        if (is_flag(word)) {
            int got = getopt_long(parser->argc, parser->argv, letters.data, longs, NULL);
            if (!take_result(parser, got, word))
                return false;
        } else if (optind++ != parser->skip) {
            strlist_add(&call->args, word);
        }
    }
    AUTO_STRLIST struct strlist app_args = {0};
    for (int i = optind + 1; i < parser->argc; i++)
        strlist_add(call->command->app_flags ? &app_args : &call->args, parser->argv[i]);
    if (call->command->app_flags && optind < parser->argc)
        json_put(call->settings, "args", json_from_strlist(&app_args));
    return true;
}

static bool read_hosts(struct invocation *call, struct error *error)
{
    const json_t *values = call->command->local_only ? NULL : flag_values(call, "host");
    for (size_t i = 0; i < json_array_size(values); i++) {
        AUTO_FREE char *hosts = xstrdup(json_string_value(json_array_get(values, i)));
        for (char *rest = hosts, *host; (host = strsep(&rest, ","));) {
            if (!*host)
                return fail(error, "--host needs the name of a machine");
            strlist_add(&call->hosts, host);
        }
    }
    if (call->hosts.count > 1 && !call->command->many_hosts)
        return fail(error, "'%s' takes one --host", call->command->name);
    return true;
}

static bool check_count(const struct invocation *call, struct error *error)
{
    const struct command *command = call->command;
    const char *usage = command->usage ? command->usage : "";
    if (flag_given(call, "help") || flag_given(call, "version"))
        return true;
    if (call->args.count < (size_t)command->min_args)
        return fail(error, "an argument is missing: pm %s %s", command->name, usage);
    if (call->args.count > (size_t)command->max_args)
        return fail(error, "'%s' is one argument too many: pm %s %s",
                    call->args.items[command->max_args], command->name, usage);
    return true;
}

static bool read_afresh(struct parser *parser, const struct command *command)
{
    *parser->call = (struct invocation){
        .command = command,
        .argv = parser->argv,
        .flags = json_object(),
        .settings = json_object(),
    };
    return read_words(parser);
}

bool arguments_parse(struct invocation *call, const struct command *command, int argc, char **argv,
                     int skip, struct error *error)
{
    AUTO_FLAG_SET struct flag_set flags = flag_set_of(command);
    struct parser parser = {call, &flags, argc, argv, skip, .greedy = true, .error = error};
    bool read = read_afresh(&parser, command);
    /* In `start --watch app.js` that word was the target after all. */
    if (read && parser.took_word && call->args.count == 0) {
        arguments_free(call);
        parser.greedy = false;
        read = read_afresh(&parser, command);
    }
    call->json = flag_given(call, "json");
    return read && read_hosts(call, error) && check_count(call, error);
}

void arguments_free(struct invocation *call)
{
    strlist_free(&call->args);
    strlist_free(&call->hosts);
    json_decref(call->flags);
    json_decref(call->settings);
}
