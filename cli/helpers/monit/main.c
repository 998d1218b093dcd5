/* The program behind `pm monit`, which has checked the flags. */
#include "cli/helpers/flag.h"
#include "cli/helpers/monit/call.h"
#include "cli/helpers/monit/keys.h"
#include "cli/helpers/monit/screen.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "src/os/clock.h"

#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SAMPLE_MS 1000
#define LATE_MS 1000
/* New log lines are read no more often than this, so a flood cannot keep the screen busy. */
#define FRAME_MS 50

struct monitor {
    struct dashboard dashboard;
    int calls;
    int64_t sample_due;
    bool is_sampling;
    int64_t log_due;
    bool log_has_more;
};

static volatile sig_atomic_t interrupted;

static void on_signal(UNUSED int number)
{
    interrupted = true;
}

static void set_trouble(struct dashboard *dashboard, const char *text)
{
    free(dashboard->trouble);
    dashboard->trouble = text ? xstrdup(text) : NULL;
}

static void on_sample(void *data, const struct call *call)
{
    struct monitor *monitor = data;
    monitor->is_sampling = false;
    set_trouble(&monitor->dashboard, call->reply.code != 0 ? call->reply.error.text : NULL);
    if (call->reply.code == 0 || call->reply.code == CLIENT_NO_DAEMON)
        roster_update(&monitor->dashboard.roster, call->reply.result);
}

static void keep_time(struct monitor *monitor, int64_t now)
{
    struct dashboard *dashboard = &monitor->dashboard;
    if (now >= dashboard->message_ends)
        buf_clear(&dashboard->message);
    if (monitor->is_sampling && now >= monitor->sample_due + LATE_MS)
        set_trouble(dashboard, "the daemon does not answer");
    if (!monitor->is_sampling && now >= monitor->sample_due) {
        monitor->is_sampling = true;
        monitor->sample_due = now + SAMPLE_MS;
        call_start("list", NULL, on_sample, monitor);
    }
}

static void read_log(struct monitor *monitor)
{
    int64_t deadline = clock_steady_ms() + FRAME_MS;
    do
        monitor->log_has_more = log_follower_dispatch(monitor->dashboard.log.follower);
    while (monitor->log_has_more && clock_steady_ms() < deadline);
    monitor->log_due = clock_steady_ms() + FRAME_MS;
}

static void wait_for_news(struct monitor *monitor, int64_t now)
{
    struct log_follower *follower = monitor->dashboard.log.follower;
    bool log_rests = now < monitor->log_due;
    struct pollfd fds[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = monitor->calls, .events = POLLIN},
        {.fd = follower && !log_rests ? log_follower_fd(follower) : -1, .events = POLLIN},
    };
    int64_t wake = monitor->sample_due > now ? monitor->sample_due : now + SAMPLE_MS;
    if (follower && (log_rests || monitor->log_has_more))
        wake = log_rests ? monitor->log_due : now;
    poll(fds, COUNT_OF(fds), (int)(wake - now));
    if (fds[0].revents & (POLLHUP | POLLERR))
        monitor->dashboard.is_finished = true;
    if (follower && !log_rests && (fds[2].revents || monitor->log_has_more))
        read_log(monitor);
    if (fds[1].revents)
        calls_dispatch();
}

static int show_dashboard(bool coloured)
{
    /* Static, since calls that are still under way at the end point to it. */
    static struct monitor monitor;
    struct dashboard *dashboard = &monitor.dashboard;
    struct error error;
    monitor.calls = calls_open();
    if (monitor.calls < 0)
        return output_error("cannot make a pipe: %s", strerror(errno));
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    if (!screen_open(coloured, &error))
        return output_error("%s", error.text);
    while (!dashboard->is_finished && !interrupted) {
        int64_t now = clock_steady_ms();
        keep_time(&monitor, now);
        log_pane_select(&dashboard->log, &dashboard->roster);
        screen_draw(dashboard);
        wait_for_news(&monitor, now);
        for (int key; (key = getch()) != ERR;)
            keys_press(dashboard, key);
    }
    screen_close();
    roster_free(&dashboard->roster);
    return EXIT_DONE;
}

/* What the dashboard would show, one sample a line. */
static int print_samples(void)
{
    AUTO_REPLY struct reply reply = {0};
    struct client *client = client_open(&(struct client_options){0}, &reply);
    if (!client)
        return output_error("%s", reply.error.text);
    while (client_call(client, "list", NULL, &reply)) {
        output_json(reply.result);
        reply_free(&reply);
        if (fflush(stdout) != 0 || poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, SAMPLE_MS) > 0)
            break;
    }
    client_close(client);
    return reply.code == 0 ? EXIT_DONE : output_error("%s", reply.error.text);
}

int main(int argc, char **argv)
{
    if (helper_flag(argc, argv, "json"))
        return output_finish(print_samples());
    if (!isatty(STDIN_FILENO) || !terminal_is_capable(STDOUT_FILENO))
        return output_error("monit needs a terminal; try 'pm list' or 'pm monit --json'");
    return show_dashboard(terminal_wants_colour(STDOUT_FILENO) &&
                          !helper_flag(argc, argv, "no-color"));
}
