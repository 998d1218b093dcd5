#include "src/base/nearest.h"
#include "src/config/values.h"
#include "src/os/cpus.h"
#include "src/os/file.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int64_t duration(const char *text)
{
    struct error error;
    int64_t ms;
    return parse_duration(text, 1, &ms, &error) ? ms : -1;
}

static int64_t size(const char *text)
{
    struct error error;
    int64_t bytes;
    return parse_size(text, &bytes, &error) ? bytes : -1;
}

static void durations_and_sizes_take_units(UNUSED void **state)
{
    assert_int_equal(duration("0"), 0);
    assert_int_equal(duration("1500"), 1500);
    assert_int_equal(duration("250ms"), 250);
    assert_int_equal(duration("1.1s"), 1100);
    assert_int_equal(duration("2 M"), 120000);
    assert_int_equal(duration("1d"), 86400000);
    assert_int_equal(size("1024"), 1024);
    assert_int_equal(size("200MB"), 200 << 20);
    assert_int_equal(size("1.5g"), 3 << 29);
    assert_int_equal(size("64KiB"), 65536);
    const char *wrong[] = {"",    "s",   "-1",  "1e3", "0x10", "1.",
                           "1,5", "5 x", "nan", " 1",  "1s1",  "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(duration(wrong[i]), -1);
        assert_int_equal(size(wrong[i]), -1);
    }
}

static void signals_go_both_ways(UNUSED void **state)
{
    struct error error;
    int number;
    for (int signal = 1; signal <= SIGRTMAX; signal++) {
        if (!signal_name(signal))
            continue;
        AUTO_FREE char *name = xstrdup(signal_name(signal));
        assert_true(parse_signal(name, &number, &error));
        assert_int_equal(number, signal);
    }
    assert_true(parse_signal("usr2", &number, &error) && number == SIGUSR2);
    assert_true(parse_signal("15", &number, &error) && number == SIGTERM);
    assert_false(parse_signal("0", &number, &error));
    assert_false(parse_signal("SIG", &number, &error));
}

static void a_listen_address_is_a_port_or_a_path(UNUSED void **state)
{
    struct listen_address address;
    struct error error;
    assert_true(parse_listen("[::1]:81", &address, &error));
    assert_string_equal(address.host, "::1");
    assert_int_equal(address.port, 81);
    assert_true(parse_listen("*:82", &address, &error));
    assert_string_equal(address.host, "");
    assert_true(parse_listen("unix:web", &address, &error));
    assert_string_equal(address.path, "web");
    assert_true(parse_listen("web.sock", &address, &error));
    assert_string_equal(address.path, "web.sock");
    const char *wrong[] = {"0", "65536", "localhost", "::1", "http://a:80", "a b:80"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(parse_listen(wrong[i], &address, &error));
}

static const char *nearest_command(const char *typed)
{
    struct nearest search = {.typed = typed};
    const char *words[] = {"start", "restart", "stop", "describe"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        nearest_offer(&search, words[i]);
    return search.best;
}

static void only_close_words_are_suggested(UNUSED void **state)
{
    assert_string_equal(nearest_command("strat"), "start");
    assert_string_equal(nearest_command("RESTAT"), "restart");
    assert_string_equal(nearest_command("desc"), "describe");
    assert_null(nearest_command("banana"));
    assert_null(nearest_command(""));
}

static void the_tightest_cpu_quota_counts(UNUSED void **state)
{
    char mount[] = "/tmp/pm-cpus-XXXXXX";
    assert_non_null(mkdtemp(mount));
    assert_int_equal(chdir(mount), 0);
    const char *files[][2] = {{"a/cpu.max", "250000 100000\n"},
                              {"a/b/cpu.max", "max 100000\n"},
                              {"cpu/cpu.cfs_quota_us", "50000\n"},
                              {"cpu/cpu.cfs_period_us", "100000\n"}};
    assert_true(folder_create("a/b", 0700) && folder_create("cpu", 0700));
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        FILE *file = fopen(files[i][0], "w");
        fputs(files[i][1], file);
        fclose(file);
    }
    assert_int_equal(cpus_in_quota("0::/a/b\n", mount), 3);
    assert_int_equal(cpus_in_quota("0::/\n", mount), INT_MAX);
    assert_int_equal(cpus_in_quota("5:cpuset:/a\n4:cpu,cpuacct:/docker/1\n", mount), 1);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(files[i][0]);
    assert_int_equal(rmdir("a/b") + rmdir("a") + rmdir("cpu") + rmdir(mount), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_and_sizes_take_units),
        cmocka_unit_test(signals_go_both_ways),
        cmocka_unit_test(a_listen_address_is_a_port_or_a_path),
        cmocka_unit_test(only_close_words_are_suggested),
        cmocka_unit_test(the_tightest_cpu_quota_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
