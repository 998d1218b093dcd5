#include "daemon/storage/journal/fields.h"

#include "daemon/supervise/model/model.h"
#include "daemon/supervise/process/orphan_log.h"
#include "src/base/json_member.h"
#include "src/base/text.h"

/* The name is spelled out, since it must stay the same when the member is renamed. */
#define ENUM_FIELD(type, member, name, words)                                                      \
    {                                                                                              \
        name, offsetof(struct type, member), sizeof(((struct type *)0)->member), words             \
    }
#define FIELD(type, member, name) ENUM_FIELD(type, member, name, NULL)

static const char *const phases[] = {
    [PHASE_STOPPED] = "stopped",
    [PHASE_ERRORED] = "errored",
    [PHASE_WAITING] = "waiting",
    [PHASE_QUEUED] = "queued",
    [PHASE_STARTING] = "starting",
    [PHASE_ONLINE] = "online",
    [PHASE_LINGERING] = "lingering",
    [PHASE_DRAINING] = "draining",
    [PHASE_STOPPING] = "stopping",
    [PHASE_KILLING] = "killing",
    NULL,
};
static const char *const goals[] = {
    [GOAL_RUN] = "run",
    [GOAL_RESTART] = "restart",
    [GOAL_STOP] = "stop",
    [GOAL_REMOVE] = "remove",
    NULL,
};
static const char *const actions[] = {
    [ACTION_NONE] = "none",
    [ACTION_SPAWN] = "spawn",
    [ACTION_DRAIN] = "drain",
    [ACTION_SIGNAL] = "signal",
    [ACTION_KILL] = "kill",
    [ACTION_FORGET] = "forget",
    NULL,
};
static const char *const runtimes[] = {
    [RUNTIME_BINARY] = "binary",
    [RUNTIME_SCRIPT] = "script",
    [RUNTIME_NODE] = "node",
    [RUNTIME_BUN] = "bun",
    NULL,
};

const struct field supervisor_fields[] = {
    FIELD(supervisor, keeper, "keeper"),
    FIELD(supervisor, token, "token"),
    FIELD(supervisor, last_serial, "last_serial"),
    FIELD(supervisor, next_id, "next_id"),
    FIELD(supervisor, shutting_down, "shutting_down"),
    FIELD(supervisor, exit_code, "exit_code"),
    {0},
};

const struct field app_fields[] = {
    FIELD(app, is_restoring, "restoring"),        FIELD(app, setup_due, "setup_due"),
    FIELD(app, rollout.proven, "proven"),         FIELD(app, rollout.parallel, "parallel"),
    FIELD(app, reload_count, "reload_count"),     FIELD(app, cron_due, "cron_due"),
    FIELD(app, last_worker_id, "last_worker_id"), {0},
};

const struct field instance_fields[] = {
    FIELD(instance, enabled, "enabled"),
    FIELD(instance, dormant, "dormant"),
    FIELD(instance, commanded, "commanded"),
    FIELD(instance, outdated, "outdated"),
    FIELD(instance, must_listen, "must_listen"),
    FIELD(instance, created_at, "created_at"),
    FIELD(instance, started_at, "started_at"),
    FIELD(instance, dropped_log_bytes, "dropped_log_bytes"),
    ENUM_FIELD(instance, life.phase, "phase", phases),
    ENUM_FIELD(instance, life.goal, "goal", goals),
    ENUM_FIELD(instance, life.owed, "owed", actions),
    FIELD(instance, life.deadline, "deadline"),
    FIELD(instance, life.restarts, "restarts"),
    FIELD(instance, life.short_runs, "short_runs"),
    FIELD(instance, life.exit_status, "exit_status"),
    FIELD(instance, life.run.started_at, "run_started_at"),
    FIELD(instance, life.run.ready_at, "ready_at"),
    FIELD(instance, life.run.ended_at, "ended_at"),
    FIELD(instance, life.run.main_alive, "main_alive"),
    FIELD(instance, life.run.executed, "executed"),
    FIELD(instance, life.run.unkillable, "unkillable"),
    FIELD(instance, life.run.said_ready, "said_ready"),
    FIELD(instance, life.run.listening, "listening"),
    FIELD(instance, life.run.healthy, "healthy"),
    FIELD(instance, life.run.overdue, "overdue"),
    FIELD(instance, life.run.faulted, "faulted"),
    FIELD(instance, life.run.finished, "finished"),
    {0},
};

const struct field process_fields[] = {
    FIELD(process, tree.mark, "mark"),
    FIELD(process, tree.pid, "pid"),
    FIELD(process, tree.keeper, "keeper"),
    ENUM_FIELD(process, runtime, "runtime", runtimes),
    FIELD(process, cluster, "cluster"),
    FIELD(process, gave_port, "gave_port"),
    FIELD(process, private_port, "private_port"),
    FIELD(process, env_hash, "env_hash"),
    FIELD(process, health_failures, "health_failures"),
    FIELD(process, ends[END_INPUT], "stdin"),
    FIELD(process, ends[END_OUTPUT], "stdout"),
    FIELD(process, ends[END_ERROR], "stderr"),
    FIELD(process, ends[END_CHANNEL], "channel"),
    FIELD(process, end_identities[END_INPUT], "stdin_id"),
    FIELD(process, end_identities[END_OUTPUT], "stdout_id"),
    FIELD(process, end_identities[END_ERROR], "stderr_id"),
    FIELD(process, end_identities[END_CHANNEL], "channel_id"),
    {0},
};

const struct field orphan_log_fields[] = {
    FIELD(orphan_log, id, "id"),
    FIELD(orphan_log, pipes[0], "stdout"),
    FIELD(orphan_log, pipes[1], "stderr"),
    FIELD(orphan_log, identities[0], "stdout_id"),
    FIELD(orphan_log, identities[1], "stderr_id"),
    {0},
};

void fields_write(struct buf *out, const struct field *fields, const void *object)
{
    for (const struct field *field = fields; field->name; field++) {
        const void *at = (const char *)object + field->offset;
        int64_t value = field->size == sizeof(bool)      ? *(const bool *)at
                        : field->size == sizeof(int32_t) ? *(const int32_t *)at
                                                         : *(const int64_t *)at;
        if (field->words)
            member_str(out, field->name, field->words[value]);
        else if (value != 0)
            member_int(out, field->name, value);
    }
}

static int find_word(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (text_equal(words[i], word))
            return i;
    return 0;
}

enum role fields_read_role(const json_t *record)
{
    int role = 0;
    while (role < ROLE_COUNT && !text_equal(roles[role].name, json_get_str(record, "role")))
        role++;
    return role;
}

void fields_read(const json_t *record, const struct field *fields, void *object)
{
    for (const struct field *field = fields; field->name; field++) {
        void *at = (char *)object + field->offset;
        int64_t value = field->words ? find_word(field->words, json_get_str(record, field->name))
                                     : json_get_int(record, field->name, 0);
        if (field->size == sizeof(bool))
            *(bool *)at = value != 0;
        else if (field->size == sizeof(int32_t))
            *(int32_t *)at = (int32_t)value;
        else
            *(int64_t *)at = value;
    }
}
