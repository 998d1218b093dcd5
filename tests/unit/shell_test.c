#include "src/base/text.h"
#include "src/launch/shell_line.h"
#include "src/launch/shell_word.h"
#include "tests/unit/unit.h"

static void assert_split(const char *text, const char *expected)
{
    static const char *const joints[] = {";", "&&", "||", "|", "&"};
    AUTO_SHELL_LINE struct shell_line line;
    shell_line_split(&line, text);
    AUTO_BUF struct buf out = {0};
    for (size_t i = 0; i < line.count; i++) {
        buf_add_str(&out, i > 0 ? joints[line.commands[i].joint] : "");
        for (size_t j = 0; j < line.commands[i].words.count; j++)
            buf_printf(&out, "[%s]", line.commands[i].words.items[j]);
    }
    assert_string_equal(line.compound ? "compound" : buf_str(&out), expected);
}

static void lines_split_at_unquoted_operators(UNUSED void **state)
{
    assert_split("a b&&c ; d||e|f & g", "[a][b]&&[c];[d]||[e]|[f]&[g]");
    assert_split("a &&\n b \\\n c # d; e\n", "[a]&&[b][c]");
    assert_split("a 'b && c' \"d;'\" e\\;f g#h", "[a]['b && c'][\"d;'\"][e\\;f][g#h]");
    assert_split("(a; b) && c \"$(d \"e; f\")\" `g|h` ${i:-j k}",
                 "[(a; b)]&&[c][\"$(d \"e; f\")\"][`g|h`][${i:-j k}]");
    assert_split("a 2>&1 &>b", "[a][2][>&][1][&>][b]");
}

static void what_is_beyond_a_list_is_compound(UNUSED void **state)
{
    static const char *const lines[] = {
        "",        "a &&",      "&& a",          "a 'b",       "a \"$(b\"", "a )",
        "a <<END", "a; { b; }", "f() { a; }; f", "A=1 time a", "a ;; b",    "while a; do b; done"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_split(lines[i], "compound");
}

static const char *look_up(UNUSED const void *context, const char *name, bool *set)
{
    static const char *const known[][2] = {
        {"HOME", "/h h"}, {"TWO", " a  b"}, {"EMPTY", ""}, {"STAR", "*"}, {"VARIES", NULL}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if ((*set = text_equal(name, known[i][0])))
            return known[i][1];
    return "";
}

static void assert_expands(const char *word, const char *expected)
{
    AUTO_STRLIST struct strlist fields = {0};
    bool known = shell_expand(word, shell_is_assignment(word), look_up, NULL, &fields);
    AUTO_BUF struct buf out = {0};
    for (size_t i = 0; i < fields.count; i++)
        buf_printf(&out, "[%s]", fields.items[i]);
    assert_string_equal(known ? buf_str(&out) : "shell", expected);
}

static void words_expand_as_in_the_shell(UNUSED void **state)
{
    assert_expands("a'b $c'\"d\\\"\\e\"\\ f", "[ab $cd\"\\e f]");
    assert_expands("''", "[]");
    assert_expands("$UNSET", "");
    assert_expands("x$TWO", "[x][a][b]");
    assert_expands("\"${TWO}$STAR\"", "[ a  b*]");
    assert_expands("A=$TWO*", "[A= a  b*]");
    assert_expands("${EMPTY:-1}${EMPTY-2}${UNSET-3}${TWO:-4}", "[13][a][b]");
    assert_expands("~/a", "[/h h/a]");
    assert_expands("A=~/a", "[A=/h h/a]");
}

static void some_words_take_a_real_shell(UNUSED void **state)
{
    static const char *const words[] = {"*.js", "$STAR", "$(a)",     "`a`",     "$1",   "$VARIES",
                                        "~bob", "{a,b}", "${A:-$B}", "${A%.c}", "$'a'", "${A"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_expands(words[i], "shell");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_split_at_unquoted_operators),
        cmocka_unit_test(what_is_beyond_a_list_is_compound),
        cmocka_unit_test(words_expand_as_in_the_shell),
        cmocka_unit_test(some_words_take_a_real_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
