#include "daemon/control/own_user.h"

#include "daemon/loop/background.h"
#include "daemon/proc/credentials.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LOOKUP_LIMIT_MS 1000

struct lookup {
    char *found;
    loop_fn *done; /* NULL once it has been called */
    void *data;
};

static char *name;
static bool has_looked;

static void look_up(void *data)
{
    ((struct lookup *)data)->found = credentials_name_of(geteuid());
}

static void stop_waiting(void *data)
{
    struct lookup *lookup = data;
    loop_fn *done = lookup->done;
    lookup->done = NULL;
    has_looked = true;
    if (done)
        done(lookup->data);
}

static void on_looked_up(void *data)
{
    AUTO_FREE struct lookup *lookup = data;
    free(name);
    name = lookup->found;
    stop_waiting(lookup);
}

void own_user_look_up(loop_fn *done, void *data)
{
    if (has_looked) {
        done(data);
        return;
    }
    struct lookup *lookup = xmalloc(sizeof *lookup);
    *lookup = (struct lookup){.done = done, .data = data};
    background_run_within(NULL, LOOKUP_LIMIT_MS, look_up, stop_waiting, on_looked_up, lookup);
}

const char *own_user_name(void)
{
    static char number[16];
    if (!name)
        snprintf(number, sizeof number, "%u", geteuid());
    return name ? name : number;
}
