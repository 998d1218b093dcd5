#include "src/launch/agent.h"

#include "src/launch/tools.h"
#include "src/os/install.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_option(const struct cmdline *cmdline, const char *flag)
{
    const char *options = cmdline_get(cmdline, "NODE_OPTIONS");
    return node_has_flag(cmdline, flag) || (options && strstr(options, flag));
}

/* Such a file may turn the permission model on, and the flag for that is an error if it is off. */
static bool has_config_file(const struct cmdline *cmdline)
{
    return node_has_flag(cmdline, "--experimental-config-file") ||
           node_has_flag(cmdline, "--experimental-default-config-file");
}

static void allow_reading_agent(struct cmdline *cmdline)
{
    AUTO_FREE char *helpers = install_helper("");
    AUTO_FREE char *folder = realpath(helpers, NULL);
    AUTO_FREE char *flag = xasprintf("--allow-fs-read=%s/*", folder ? folder : helpers);
    cmdline_insert(cmdline, 1, flag);
}

/* pm may be installed where the app's user cannot look. */
static bool is_readable(void)
{
    AUTO_FREE char *path = install_helper(AGENT_FOR_PLAIN_APP);
    return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0;
}

void agent_prepare(struct launch *launch, struct cmdline *cmdline)
{
    if (launch->runtime != RUNTIME_NODE)
        return;
    launch->holds_ports = !launch->cluster && cmdline->config->agent && !cmdline->config->listen &&
                          !has_config_file(cmdline) && is_readable();
    if ((launch->cluster || launch->holds_ports) &&
        (has_option(cmdline, "--permission") || has_option(cmdline, "--experimental-permission")))
        allow_reading_agent(cmdline);
}
