/* What the arguments of start, restart and their kin stand for. */
#pragma once

#include "cli/command.h"

/* Flags that several of those commands share. */
// clang-format off
#define ENV_FLAG {"env", 0, "NAME", "Use the file's env_NAME"}
#define ONLY_FLAG {"only", 0, "NAMES", "Take only these apps from the file"}
#define NO_WAIT_FLAG {"no-wait", 0, NULL, "Return once the programs run, without waiting until they are ready"}
#define PARALLEL_FLAG {"parallel", 0, "N", "Replace this many instances at a time"}
#define UPDATE_ENV_FLAG {"update-env", 'a', NULL, "Replace the stored environment with this shell's"}
/* PM2 takes any flag with any command, and scripts pass some where they do nothing. */
#define IDLE_FLAG(name, letter) {name, letter, NULL, NULL}
// clang-format on

struct targets {
    json_t *apps;         /* from the arguments that are config files */
    struct strlist words; /* the other arguments */
};

#define AUTO_TARGETS __attribute__((cleanup(targets_free)))
void targets_free(struct targets *targets);

/*
 * Reads every config file, or with no argument the working folder's, before anything changes. With
 * `all_files` each argument is a config file, whatever its name. Returns the exit code.
 */
int targets_read(struct targets *targets, const struct invocation *call, bool all_files);

/* The app that the flags describe, with this script. */
json_t *targets_script_app(const struct invocation *call, const char *script);
/* Params for `start` or `apply`. `existing` may be NULL. */
json_t *targets_app_params(const struct invocation *call, json_t *apps, const char *existing);
/* Params for apps that the daemon knows, with any app flags and --update-env. */
json_t *targets_word_params(const struct invocation *call, const struct strlist *words);

/* Whether `pm start WORD` means apps among `instances`, rather than a new script. */
bool targets_means_known(const char *word, const json_t *instances, const json_t *settings,
                         bool is_file);
