/* The config files that the daemon reads itself. */
#include "src/config/daemon_config.h"
#include "src/config/ini_file.h"
#include "src/os/home.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char home[] = "/tmp/pm-files-XXXXXX";

static int make_home(UNUSED void **state)
{
    return mkdtemp(home) ? setenv("PM_HOME", home, true) : -1;
}

static int remove_home(UNUSED void **state)
{
    return rmdir(home);
}

static char *write_file(const char *name, const char *text)
{
    char *path = home_path(name);
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
    return path;
}

static void daemon_settings_count_only_if_all_are_right(UNUSED void **state)
{
    struct daemon_config config;
    struct error error;
    AUTO_FREE char *path =
        write_file("pm.conf", "[Daemon]\r\n  socket_group = ops ; c\r\n  log_max_size = 1M\r\n");
    assert_true(daemon_config_load(&config, &error));
    assert_string_equal(config.socket_group, "ops");
    assert_true(config.log_max_size == 1 << 20 && config.log_retain == 10);
    free(config.socket_group);

    free(write_file("pm.conf", "[daemon]\nsocket_group = ops\nlog_retian = 3\n"));
    assert_false(daemon_config_load(&config, &error));
    assert_non_null(strstr(error.text, "pm.conf:3: unknown key \"log_retian\"; did you mean"));
    assert_null(config.socket_group);
    unlink(path);
}

static void apps_start_from_their_files_folder(UNUSED void **state)
{
    AUTO_STRLIST struct strlist errors = {0}, warnings = {0};
    AUTO_FREE char *path = write_file("a.ini", "[app:a]\nscript = a.js\nenv_name = b\nenv_b.X = 1");
    json_auto_t *specs = ini_file_load_apps(path, &errors, &warnings);
    const json_t *spec = json_array_get(specs, 0);
    assert_string_equal(json_get_str(spec, "cwd"), home);
    assert_string_equal(json_get_str(spec, "config_file"), path);
    assert_string_equal(json_get_str(json_object_get(spec, "env_profile"), "X"), "1");

    free(write_file("a.ini", "[app:a]\nscript = a.js\n[app:b]\n"));
    assert_null(ini_file_load_apps(path, &errors, &warnings));
    assert_non_null(strstr(errors.items[0], "a.ini: app \"b\": script: it is missing"));
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(daemon_settings_count_only_if_all_are_right),
        cmocka_unit_test(apps_start_from_their_files_folder),
    };
    return cmocka_run_group_tests(tests, make_home, remove_home);
}
