/*
 * Moves to another pmd. It is first asked, in a trial run, whether it can read the journal. Then
 * the keeper executes it, while this daemon stands by: see keeper_upgrade().
 */
#include "daemon/control/methods/update.h"

#include "daemon/control/methods.h"
#include "daemon/control/methods/lifetime.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/proc/subprocess.h"
#include "daemon/storage/journal/journal.h"
#include "daemon/storage/list/store.h"
#include "daemon/supervise/model/model.h"
#include "src/base/text.h"
#include "src/os/install.h"

#include <sys/socket.h>
#include <unistd.h>

#define TRIAL_TIMEOUT_MS 10000

static struct {
    struct call *call;
    char *program;
} update;

static void give_up(const char *why)
{
    daemon_log("no update to %s: %s", update.program, why);
    call_fail(update.call, RPC_FAILED, "%s cannot take over: %s. The running daemon carries on",
              update.program, why);
    update.call = NULL;
    free(update.program);
}

static void hand_over(UNUSED void *data)
{
    if (supervisor.shutting_down) {
        give_up("the daemon began to shut down");
        return;
    }
    int fd = client_fd(update.call->client);
    journal_leave_note(json_pack("{s:i,s:I,s:O*,s:i}", "fd", fd, "identity",
                                 (json_int_t)descriptors_identity(fd), "id", update.call->id,
                                 "standby", getpid()));
    keeper_upgrade(update.program);
}

static void on_stored(UNUSED void *data, UNUSED const char *problem)
{
    daemon_log("updating to %s", update.program);
    log_prepare_handover(hand_over, NULL);
}

static void on_trial_done(UNUSED void *data, int status, const char *last_output)
{
    if (status == 0 && text_equal(last_output, UPDATE_TRIAL_PASSED)) {
        store_sync(on_stored, NULL);
        return;
    }
    AUTO_FREE char *how = status == 0 ? xstrdup("did not answer as a pmd does")
                                      : subprocess_outcome(status, last_output);
    AUTO_FREE char *why = xasprintf("its trial run %s", how);
    give_up(why);
}

void method_update(struct call *call)
{
    if (update.call) {
        call_fail(call, RPC_BUSY, "an update is under way");
        return;
    }
    const char *program = json_get_str(call->params, "program");
    update.call = call;
    update.program = program ? xstrdup(program) : install_program("pmd");
    /* Without the records of settings that are no longer in use. */
    journal_rewrite();
    struct spawn spawn = {
        .program = update.program,
        .argv = (char *const[]){"pmd", "--check-journal", NULL},
        .envp = environ,
        .fds = {FD_JOURNAL, SUBPROCESS_CAPTURE, SUBPROCESS_CAPTURE},
        .fd_count = 3,
        .umask = -1,
    };
    struct error error;
    if (!subprocess_run(&spawn, TRIAL_TIMEOUT_MS, on_trial_done, NULL, &error))
        give_up(error.text);
}

int update_claim_client(const json_t *note)
{
    return descriptors_claim((int)json_get_int(note, "fd", -1), json_get_int(note, "identity", 0));
}

void update_answer(int fd, const json_t *note, pid_t succeeded_pid)
{
    const json_t *id = json_object_get(note, "id");
    AUTO_BUF struct buf line = {0};
    json_auto_t *description = lifetime_describe();
    if (json_get_int(note, "standby", -1) == succeeded_pid)
        rpc_write_result(&line, id, description);
    else
        rpc_write_error(&line, id, RPC_FAILED,
                        "the new daemon could not take over, so the old version carries on; "
                        "see " DAEMON_LOG_NAME,
                        NULL);
    buf_add_char(&line, '\n');
    if (id)
        send(fd, line.data, line.length, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(fd);
}
