#include "src/config/options.h"

#include "src/base/nearest.h"
#include "src/config/app_config.h"

#include <ctype.h>
#include <string.h>

#define SETTING(field, kind)                                                                       \
    .key = #field, .type = OPTION_##kind, .in_config = true,                                       \
    .offset = offsetof(struct app_config, field)
#define IGNORED(name) .key = (name), .type = OPTION_IGNORED

const struct app_option app_options[] = {
    {SETTING(script, PATH), .aliases = "exec cmd command", .help = "what to run"},
    {SETTING(name, NAME), .flags = "name", .letter = 'n', .argument = "NAME",
     .help = "the app's name, by default the script's"},
    {SETTING(namespace, NAME), .flags = "namespace", .argument = "NAME", .fallback = "default",
     .help = "a group that commands can target"},
    {SETTING(config_file, TEXT), .help = "the file that declared the app"},
    {SETTING(cwd, PATH), .flags = "cwd", .argument = "FOLDER", .help = "the working folder"},
    {SETTING(args, WORDS), .help = "the script's arguments"},
    {SETTING(interpreter, PATH), .aliases = "exec_interpreter", .flags = "interpreter",
     .argument = "PROGRAM", .help = "what runs the script, or none"},
    {SETTING(node_args, WORDS), .aliases = "interpreter_args",
     .flags = "node-args interpreter-args", .argument = "ARGS",
     .help = "the interpreter's arguments"},
    {SETTING(instances, INSTANCES), .flags = "instances", .letter = 'i', .argument = "N",
     .fallback = "1", .help = "how many to run; max is one a CPU, -N leaves N CPUs"},
    {SETTING(exec_mode, CHOICE), .flags = "exec-mode", .argument = "fork|cluster",
     .help = "whether Node instances share their ports"},
    {.key = "execute_command",
     .type = OPTION_BOOL,
     .flags = "execute-command",
     .letter = 'x',
     .help = "force fork mode"},
    {SETTING(autostart, BOOL), .flags = "autostart", .fallback = "true",
     .help = "add the app without starting it"},
    {SETTING(depends_on, NAMES), .flags = "depends-on", .argument = "NAMES",
     .help = "apps that must be ready first"},

    {SETTING(uid, TEXT), .aliases = "user", .flags = "user uid", .letter = 'u', .argument = "USER",
     .help = "the user to run as"},
    {SETTING(gid, TEXT), .aliases = "group", .flags = "gid", .argument = "GROUP",
     .help = "the group to run as"},
    {SETTING(rlimits, RLIMITS), .flags = "rlimits", .argument = "LIMITS",
     .help = "resource limits, such as nofile=65536,core=0"},
    {SETTING(umask, UMASK), .flags = "umask", .argument = "OCTAL", .unset = -1,
     .help = "the file mode mask"},
    {SETTING(nice, INTEGER), .flags = "nice", .argument = "N", .least = -20, .most = 19,
     .help = "the scheduling priority, from -20 to 19"},

    {SETTING(env, ENV), .help = "variables to set"},
    {SETTING(env_name, TEXT), .help = "which env_NAME is laid over env"},
    {SETTING(env_profile, ENV), .help = "the env_NAME that was chosen"},
    {SETTING(env_file, PATHS), .flags = "env-file", .argument = "FILE",
     .help = "a dotenv file, read at each start"},
    {.key = "append_env_to_name", .type = OPTION_BOOL, .help = "add -ENV to the name under --env"},
    {SETTING(filter_env, FILTER), .flags = "filter-env", .argument = "TEXT",
     .help = "drop inherited variables whose name contains this"},
    {SETTING(instance_var, VARIABLE), .flags = "instance-var", .argument = "NAME",
     .fallback = "NODE_APP_INSTANCE", .help = "the variable that numbers instances"},
    {SETTING(increment_var, VARIABLE), .flags = "increment-var", .argument = "NAME",
     .help = "a variable that grows by one with each instance"},
    {SETTING(port, INTEGER), .flags = "port", .argument = "PORT", .unset = -1, .most = 65535,
     .help = "the value of PORT"},

    {SETTING(listen, LISTEN), .flags = "listen", .argument = "ADDRESS",
     .help = "a port, HOST:PORT or socket path that pm holds for the app"},
    {SETTING(socket_activation, BOOL), .flags = "socket-activation",
     .help = "pass that socket to the app, as systemd does"},
    {SETTING(proxy_protocol, BOOL), .flags = "proxy-protocol",
     .help = "begin relayed connections with a PROXY header"},
    {SETTING(trusted_proxies, NAMES), .flags = "trusted-proxies", .argument = "RANGES",
     .help = "remote proxies whose X-Forwarded headers the relay keeps"},
    {SETTING(balance, CHOICE), .flags = "balance", .argument = "auto|ip_hash|connection|cookie",
     .fallback = "auto", .help = "how requests are dealt to instances"},
    {SETTING(agent, BOOL), .flags = "agent", .fallback = "true",
     .help = "load nothing into a Node app that is not a cluster"},

    {SETTING(out_file, LOG_PATH), .aliases = "out output out_log", .flags = "output out-file",
     .letter = 'o', .argument = "FILE", .help = "where standard output goes"},
    {SETTING(error_file, LOG_PATH), .aliases = "error err err_file err_log",
     .flags = "error error-file", .letter = 'e', .argument = "FILE",
     .help = "where standard error goes"},
    {SETTING(log_file, LOG_PATH_OR_BOOL), .aliases = "log", .flags = "log log-file", .letter = 'l',
     .argument = "FILE", .help = "a further log, of both streams"},
    {SETTING(pid_file, PATH), .aliases = "pid", .flags = "pid pid-file", .letter = 'p',
     .argument = "FILE", .help = "where the process id is written"},
    {SETTING(merge_logs, TRISTATE), .aliases = "combine_logs", .flags = "merge-logs combine-logs",
     .help = "let the instances share their log files"},
    {SETTING(disable_logs, BOOL), .flags = "disable-logs", .help = "discard the output"},
    {SETTING(time, BOOL), .flags = "time", .help = "put the time before each log line"},
    {SETTING(log_date_format, DATE_FORMAT), .flags = "log-date-format", .argument = "FORMAT",
     .help = "the same, in a format such as YYYY-MM-DD HH:mm:ss"},
    {SETTING(log_type, CHOICE), .flags = "log-type", .argument = "raw|json", .fallback = "raw",
     .help = "the form of log lines"},
    {SETTING(log_max_size, SIZE), .flags = "log-max-size", .argument = "SIZE", .unset = -1,
     .help = "rotate logs at this size; 0 is never"},
    {SETTING(log_retain, INTEGER), .flags = "log-retain", .argument = "N", .fallback = "10",
     .most = 10000, .help = "how many rotated logs to keep"},
    {SETTING(log_compress, BOOL), .flags = "log-compress", .help = "gzip rotated logs"},

    {SETTING(autorestart, BOOL), .flags = "autorestart", .fallback = "true",
     .help = "leave the app stopped when it exits"},
    {SETTING(min_uptime, DURATION), .flags = "min-uptime", .argument = "TIME", .fallback = "1s",
     .help = "a shorter run counts as unstable"},
    {SETTING(max_restarts, INTEGER), .flags = "max-restarts", .argument = "N", .unset = -1,
     .least = -1, .most = INT64_MAX, .help = "give up after this many unstable runs in a row"},
    {SETTING(restart_delay, DURATION), .flags = "restart-delay", .argument = "TIME",
     .help = "wait this long before each restart"},
    {SETTING(exp_backoff_restart_delay, DURATION), .flags = "exp-backoff-restart-delay",
     .argument = "TIME", .help = "the first of waits that grow up to 15s"},
    {SETTING(stop_exit_codes, EXIT_CODES), .flags = "stop-exit-codes", .argument = "CODES",
     .help = "exit codes that leave the app stopped"},
    {SETTING(wait_ready, BOOL), .flags = "wait-ready", .help = "wait for the app to send ready"},
    {SETTING(listen_timeout, DURATION), .flags = "listen-timeout", .argument = "TIME",
     .fallback = "30s", .help = "how long an instance may take to be ready"},
    {SETTING(drain_timeout, DURATION), .flags = "drain-timeout", .argument = "TIME",
     .fallback = "15s", .help = "how long open requests may take before a stop"},
    {SETTING(kill_timeout, DURATION), .flags = "kill-timeout", .letter = 'k', .argument = "TIME",
     .fallback = "10s", .help = "the time from the stop signal to SIGKILL"},
    {SETTING(kill_signal, SIGNAL), .flags = "kill-signal", .argument = "SIGNAL",
     .fallback = "SIGINT", .help = "the stop signal"},
    {SETTING(treekill, BOOL), .flags = "treekill", .fallback = "true",
     .help = "stop only the main process, not its children"},
    {SETTING(shutdown_with_message, BOOL), .flags = "shutdown-with-message",
     .help = "send the message shutdown in place of the signal"},

    {SETTING(max_memory_restart, SIZE), .flags = "max-memory-restart", .argument = "SIZE",
     .help = "replace an instance that uses more memory"},
    {SETTING(max_loop_stall, DURATION), .flags = "max-loop-stall", .argument = "TIME",
     .help = "replace a Node instance that is blocked this long"},
    {SETTING(health_check, HEALTH), .flags = "health-check", .argument = "CHECK",
     .help = "a URL, /PATH, tcp:PORT or command that must succeed"},
    {SETTING(cron_restart, CRON), .aliases = "cron", .flags = "cron-restart cron", .letter = 'c',
     .argument = "CRON", .help = "restart at these times"},
    {SETTING(schedule, CRON), .flags = "schedule", .argument = "CRON",
     .help = "run as a job, only at these times"},
    {SETTING(watch, WATCH), .flags = "watch", .argument = "PATH",
     .help = "restart when files change"},
    {SETTING(ignore_watch, WORDS), .flags = "ignore-watch", .argument = "PATTERNS",
     .help = "files whose changes do not count"},
    {.key = "ext",
     .type = OPTION_NAMES,
     .flags = "ext",
     .argument = "EXTENSIONS",
     .help = "watch only files with these extensions"},
    {SETTING(watch_delay, DURATION), .flags = "watch-delay", .argument = "SECONDS",
     .help = "wait this long after a change"},

    {IGNORED("automation"), .flags = "automation"},
    {IGNORED("deep_monitoring"), .flags = "deep-monitoring"},
    {IGNORED("disable_source_map_support"), .flags = "disable-source-map-support"},
    {IGNORED("disable_trace"), .flags = "disable-trace"},
    {IGNORED("event_loop_inspector"), .flags = "event-loop-inspector"},
    {IGNORED("force")},
    {IGNORED("install_url")},
    {IGNORED("io")},
    {IGNORED("kill_retry_time")},
    {IGNORED("name_prefix")},
    {IGNORED("pmx"), .flags = "pmx"},
    {IGNORED("post_update")},
    {IGNORED("source_map_support"), .flags = "source-map-support"},
    {IGNORED("trace"), .flags = "trace"},
    {IGNORED("username")},
    {IGNORED("v8"), .flags = "v8"},
    {IGNORED("vizion"), .flags = "vizion"},
    {IGNORED("watch_options")},
    {IGNORED("windowsHide")},
    {IGNORED("write"), .flags = "write"},
};
const size_t app_option_count = COUNT_OF(app_options);

/* `known` ends at a space. */
static bool same_spelling(const char *known, const char *typed)
{
    for (;; known++, typed++) {
        known += *known == '_';
        typed += *typed == '_' || *typed == '-';
        if (*known == ' ' || *known == '\0')
            return *typed == '\0';
        if (tolower((unsigned char)*known) != tolower((unsigned char)*typed))
            return false;
    }
}

static bool is_spelling_of(const struct app_option *option, const char *key)
{
    for (const char *alias = option->aliases; alias; alias = strchr(alias, ' ')) {
        alias += *alias == ' ';
        if (same_spelling(alias, key))
            return true;
    }
    return same_spelling(option->key, key);
}

const struct app_option *option_find(const char *key)
{
    /* Specs use exact keys, and the daemon reads them by the thousand. */
    for (size_t i = 0; i < app_option_count; i++)
        if (app_options[i].key[0] == key[0] && strcmp(app_options[i].key, key) == 0)
            return &app_options[i];
    for (size_t i = 0; i < app_option_count; i++)
        if (is_spelling_of(&app_options[i], key))
            return &app_options[i];
    return NULL;
}

const char *option_nearest(const char *key)
{
    struct nearest search = {.typed = key};
    for (size_t i = 0; i < app_option_count; i++)
        if (app_options[i].type != OPTION_IGNORED)
            nearest_offer(&search, app_options[i].key);
    return search.best;
}

bool option_is_list(const struct app_option *option)
{
    return option->type >= OPTION_WORDS && option->type <= OPTION_EXIT_CODES;
}
