#include "cli/commands/program.h"

#include "cli/output/output.h"
#include "src/os/home.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int program_exec(const struct strlist *argv)
{
    fflush(stdout);
    setenv("PM_HOME", home_folder(), true);
    execv(argv->items[0], argv->items);
    return output_error("cannot run %s: %s", argv->items[0], strerror(errno));
}
