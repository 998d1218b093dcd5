/*
 * An app's settings, in two forms.
 *
 * A "spec" is the JSON form that travels and is stored: only the keys that the user set, under
 * their canonical names, with times in ms and sizes in bytes. `struct app_config` is a spec with
 * the defaults filled in. Its pointers borrow from the spec, and are NULL when unset.
 */
#pragma once

#include "src/base/json.h"

#define APP_NAME_MAX 128
#define APP_INSTANCES_MAX 10000

enum exec_mode {
    EXEC_MODE_UNSET,
    EXEC_MODE_FORK,
    EXEC_MODE_CLUSTER
};
enum balance {
    BALANCE_AUTO,
    BALANCE_IP_HASH,
    BALANCE_CONNECTION,
    BALANCE_COOKIE
};
enum log_type {
    LOG_TYPE_RAW,
    LOG_TYPE_JSON
};
enum tristate {
    TRISTATE_UNSET,
    TRISTATE_NO,
    TRISTATE_YES
};

/* At most one of url, tcp and command is set; none means no check. */
struct health_config {
    const char *url; /* http://HOST:PORT/PATH, or only /PATH for the instance's own port */
    const char *tcp; /* PORT or HOST:PORT */
    const char *command;
    int64_t interval;
    int64_t timeout;
    int64_t retries;
};

struct app_config {
    const char *name;
    const char *namespace;
    const char *config_file; /* the absolute path of the file that declared the app */

    const char *script;
    const char *cwd; /* absolute, with links unresolved */
    const char *interpreter;
    const json_t *args; /* this and the other lists: arrays of strings */
    const json_t *node_args;
    bool instances_given;
    int64_t instances; /* as written: 0 is all CPUs, -n leaves n free */
    enum exec_mode exec_mode;
    bool autostart;
    const json_t *depends_on;

    const char *uid; /* name or number */
    const char *gid;
    const json_t *rlimits; /* {"nofile": [soft, hard]}, -1 for unlimited */
    int64_t umask;         /* -1 to inherit */
    int64_t nice;

    const json_t *env;         /* objects of strings */
    const json_t *env_profile; /* the env_NAME chosen by env_name */
    const char *env_name;
    const json_t *env_file;
    const json_t *filter_env; /* a list, one exact name, or true */
    const char *instance_var;
    const char *increment_var;
    int64_t port; /* -1 when unset */

    const char *listen;
    bool socket_activation;
    bool proxy_protocol;
    const json_t *trusted_proxies;
    bool agent;
    enum balance balance;

    const char *out_file; /* paths: absolute or from cwd, with ~ expanded */
    const char *error_file;
    const char *log_file; /* "" asks for the default path */
    const char *pid_file;
    enum tristate merge_logs;
    bool disable_logs;
    bool time;
    const char *log_date_format;
    enum log_type log_type;
    int64_t log_max_size; /* -1 when unset, 0 for never */
    int64_t log_retain;
    bool log_compress;

    bool autorestart;
    int64_t min_uptime;
    int64_t max_restarts; /* -1 for no limit */
    int64_t restart_delay;
    int64_t exp_backoff_restart_delay;
    const json_t *stop_exit_codes; /* integers */
    bool wait_ready;
    int64_t listen_timeout;
    int64_t drain_timeout;
    int64_t kill_timeout;
    int64_t kill_signal; /* SIGINT by default, SIGTERM under socket_activation */
    bool treekill;
    bool shutdown_with_message;

    int64_t max_memory_restart; /* 0 for no limit, like max_loop_stall */
    int64_t max_loop_stall;
    struct health_config health_check;
    const char *cron_restart;
    const char *schedule;
    const json_t *watch; /* paths or globs from cwd; true is stored as ["."] */
    const json_t *ignore_watch;
    int64_t watch_delay;
};

/*
 * Turns one app, as a user wrote it, into a spec. A spec comes out unchanged. The result has `name`
 * and an absolute `cwd`, which is taken from `caller_folder`. Returns NULL if any sentence was
 * added to `errors`.
 */
json_t *spec_normalize(const json_t *app, const char *caller_folder, struct strlist *errors,
                       struct strlist *warnings);
/* The same for some keys laid over an existing spec, as `pm restart NAME --time` does. */
json_t *spec_overlay(const json_t *spec, const json_t *changes, const char *caller_folder,
                     struct strlist *errors, struct strlist *warnings);
/* Adds the keys whose effective values differ, other than config_file. */
void spec_changed_keys(const json_t *before, const json_t *after, struct strlist *keys);

void app_config_load(struct app_config *config, const json_t *spec);
/* At least 1. "All CPUs" respects CPU affinity and the cgroup's quota. */
int app_config_instance_count(const struct app_config *config);
