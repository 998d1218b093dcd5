#include "cli/command_table.h"
#include "src/base/nearest.h"

#include <string.h>
#include <unistd.h>

/* PM2's commands that pm lacks. Each list starts and ends with a space. */
static const struct {
    const char *commands;
    const char *advice;
} absent[] = {
    {" link unlink plus register login logout open monitor unmonitor web sysmonit slist sysinfos ",
     "pm talks to no cloud service; 'pm metrics' feeds Prometheus, and 'pm monit' is a dashboard"},
    {" install uninstall module:install module:uninstall module:update module:generate package "
     "publish module:publish ",
     "pm has no modules; log rotation (log_max_size), 'pm metrics' and 'pm serve' are built in"},
    {" set multiset unset get conf config ",
     "settings go in the app's config file, or in pm.conf; see 'man pm.ini'"},
    {" deploy pull forward backward ",
     "put the new code in place with git or rsync, then run 'pm reload' (--host goes through ssh)"},
    {" install-otel uninstall-otel ",
     "add OpenTelemetry to the app, and load it with --node-args='--require ...'"},
    {" trigger ", "reach the app with 'pm sendSignal' or 'pm send'"},
    {" profile:cpu profile:mem inspect ",
     "use Node's own: --node-args=--cpu-prof, or 'pm sendSignal SIGUSR1' for the inspector"},
    {" logrotate ", "logs rotate by themselves; see log_max_size in 'man pm.ini'"},
    {" report ", "use 'pm doctor'"},
    {" deepUpdate autoinstall ", "install the new version, then run 'pm update'"},
    {" create boilerplate examples ",
     "'pm init' writes a sample config, and 'man pm' has examples"},
};

bool command_explain_unknown(const char *word, struct error *error)
{
    AUTO_FREE char *spaced = xasprintf(" %s ", word);
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        if (strstr(absent[i].commands, spaced))
            return fail(error, "PM2's '%s' is not in pm: %s", word, absent[i].advice);

    AUTO_STRLIST struct strlist names = {0};
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (command->summary)
            command_names(command, &names);
    struct nearest search = {.typed = word};
    for (size_t i = 0; i < names.count; i++)
        nearest_offer(&search, names.items[i]);
    if (search.best)
        return fail(error, "'%s' is not a command; did you mean '%s'?", word, search.best);
    if (access(word, F_OK) == 0)
        return fail(error, "'%s' is not a command; did you mean 'pm start %s'?", word, word);
    return fail(error, "'%s' is not a command; see 'pm help'", word);
}
