/* A scratch working folder for the tests of logs. */
#pragma once

#include "src/os/file.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char scratch[64];

static int enter_scratch(UNUSED void **state)
{
    snprintf(scratch, sizeof scratch, "/tmp/pm-log-test.XXXXXX");
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, UNUSED const struct stat *file, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

static int leave_scratch(UNUSED void **state)
{
    return chdir("/") || nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

static void append_to(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    assert_true(fd_write_all(fd, text, strlen(text)));
}
