/* What a daemon asks of its keeper, and how it takes the place of one. */
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/internal.h"
#include "daemon/loop/background.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STANDBY_PATIENCE_S 10

void keeper_wake(void)
{
    if (getppid() != keeper.pid)
        return;
    kill(keeper.pid, SIGCONT);
    kill(keeper.pid, SIGNAL_FROM_DAEMON);
}

pid_t keeper_pid(void)
{
    return keeper.pid;
}

/* Should the keeper die in mid-update, exactly one of the two daemons must carry on. */
static bool win_succession(void)
{
    eventfd_t token;
    return eventfd_read(FD_SUCCESSION, &token) == 0;
}

void keeper_take_charge(void)
{
    prctl(PR_SET_PDEATHSIG, SIGNAL_FROM_KEEPER);
    /* A keeper that is already dead may have a SIGKILL on its way here: leave the token alone. */
    if (keeper.on_trial && (getppid() != keeper.pid || !win_succession()))
        _exit(1);
    if (keeper.on_trial)
        keeper_end_standby();
    keeper.mailbox->in_charge = true;
    if (getppid() != keeper.pid)
        keeper_replace();
}

void keeper_note_hung_thread(bool hangs)
{
    keeper.mailbox->has_hung_thread = hangs;
    if (hangs && getppid() == keeper.pid)
        kill(keeper.pid, SIGNAL_FROM_DAEMON);
}

bool keeper_answer(void)
{
    keeper.mailbox->answered = true;
    return getppid() == keeper.pid;
}

void keeper_notify(const char *assignments)
{
    /* The keeper takes the last message within microseconds, unless it is stopped or dead. */
    for (int tries = 0; keeper.mailbox->notify && tries < 100; tries++)
        poll(NULL, 0, 1);
    snprintf(keeper.mailbox->assignments, sizeof keeper.mailbox->assignments, "%s", assignments);
    keeper.mailbox->notify = true;
    keeper_wake();
}

void keeper_replace(void)
{
    keeper.hooks.log("the keeper is gone; taking its place");
    keeper_exec(NULL, FD_PROGRAM, 0);
    _exit(1);
}

/* The keeper has left for a table of its own by now. */
static _Noreturn void stand_down(void)
{
    if (background_is_busy()) {
        close(FD_LOCK);
        descriptors_close_sockets_and_pipes();
    }
    _exit(0);
}

/* False if it is still there after the standby's patience. */
static bool await_keeper_death(void)
{
    sigset_t from_keeper;
    sigemptyset(&from_keeper);
    sigaddset(&from_keeper, SIGNAL_FROM_KEEPER);
    const struct timespec patience = {.tv_sec = STANDBY_PATIENCE_S};
    sigaddset(&from_keeper, SIGNAL_DISMISSED);
    while (getppid() == keeper.pid) {
        int signal = sigtimedwait(&from_keeper, NULL, &patience);
        if (signal < 0 && errno == EAGAIN)
            return false;
        if (signal == SIGNAL_DISMISSED)
            stand_down();
    }
    return true;
}

void keeper_upgrade(const char *program)
{
    keeper_block_signals();
    descriptors_install(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK), FD_SUCCESSION);
    snprintf(keeper.mailbox->program, sizeof keeper.mailbox->program, "%s", program);
    keeper.mailbox->upgrade = true;
    keeper_wake();
    /* On success the new daemon ends this process here. */
    bool keeper_died = await_keeper_death();
    if (!win_succession())
        stand_down();
    if (!keeper_died) {
        kill(keeper.pid, SIGKILL);
        await_keeper_death();
    }
    keeper_replace();
}
