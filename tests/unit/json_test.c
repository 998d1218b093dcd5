#include "src/base/json.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

static void assert_survives(const char *bytes)
{
    json_auto_t *object = json_object();
    json_put_str(object, bytes, bytes);
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    assert_null(memchr(text.data, '\n', text.length));
    /* What is written is JSON to anybody. */
    json_auto_t *strict = json_loadb(text.data, text.length, 0, NULL);
    assert_non_null(strict);
    struct error error;
    json_auto_t *back = json_read(text.data, text.length, &error);
    assert_string_equal(json_get_str(back, bytes), bytes);
}

static void any_bytes_come_back_as_they_were(UNUSED void **state)
{
    static const char *const hard[] = {
        "",         "\"\\\n\t\x1b",     "caf\xc3\xa9", "caf\xe9", "\xed\xa0\x80",
        "\xc0\x80", "\xf4\x8f\xbf\xa9",
    };
    for (size_t i = 0; i < COUNT_OF(hard); i++)
        assert_survives(hard[i]);
    static const char alphabet[] = "a\"\\\x01\x80\x8f\xbe\xbf\xc3\xe0\xf4\xff";
    unsigned seed = 3;
    for (int round = 0; round < 20000; round++) {
        char bytes[9] = "";
        for (int i = rand_r(&seed) % 8; i >= 0; i--)
            bytes[i] = alphabet[rand_r(&seed) % (sizeof alphabet - 1)];
        assert_survives(bytes);
    }
}

static void an_escaped_stand_in_is_read_as_its_byte(UNUSED void **state)
{
    static const char text[] = "\"\\udbff\\udfe9\"";
    struct error error;
    json_auto_t *value = json_read(text, strlen(text), &error);
    assert_string_equal(json_string_value(value), "\xe9");
}

static void integers_are_written_in_full(UNUSED void **state)
{
    AUTO_BUF struct buf text = {0};
    json_auto_t *numbers = json_pack("[I,i,I]", (json_int_t)INT64_MIN, 0, (json_int_t)INT64_MAX);
    json_write(&text, numbers);
    assert_string_equal(text.data, "[-9223372036854775808,0,9223372036854775807]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_come_back_as_they_were),
        cmocka_unit_test(an_escaped_stand_in_is_read_as_its_byte),
        cmocka_unit_test(integers_are_written_in_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
