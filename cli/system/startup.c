/* startup and unstartup: the systemd unit that starts a daemon at boot. */
#include "cli/command.h"
#include "cli/output/output.h"
#include "cli/system/systemd.h"
#include "cli/system/unit.h"
#include "src/base/text.h"
#include "src/launch/shell_word.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/install.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNIT_MAX_SIZE 65536

/* Whose daemon, and which unit. */
struct service {
    const struct passwd *user;
    bool user_manager;
    char *home;
    char *name;
    char *path;
};

static char *choose_home(const struct invocation *call, const struct passwd *user)
{
    const char *user_folder = flag_text(call, "hp");
    const char *chosen = getenv("PM_HOME");
    if (!user_folder && ((chosen && *chosen) || user->pw_uid == geteuid()))
        return xstrdup(home_folder());
    AUTO_FREE char *here = path_current();
    AUTO_FREE char *folder = path_join(here ? here : "/", user_folder ? user_folder : user->pw_dir);
    return path_join(folder, ".pm");
}

static char *choose_name(const struct invocation *call, const struct service *service)
{
    const char *chosen = flag_text(call, "service-name");
    if (chosen)
        return unit_file_name(chosen);
    /* These two take the place of the shipped units, which would compete for the same home. */
    if (service->user_manager || service->user->pw_uid == 0)
        return unit_file_name("pm");
    AUTO_FREE char *name = xasprintf("pm-%s", service->user->pw_name);
    return unit_file_name(name);
}

static char *choose_path(const struct service *service)
{
    if (!service->user_manager)
        return xasprintf("/etc/systemd/system/%s", service->name);
    const char *config = getenv("XDG_CONFIG_HOME");
    if (config && *config == '/')
        return xasprintf("%s/systemd/user/%s", config, service->name);
    const char *folder = getenv("HOME");
    return xasprintf("%s/.config/systemd/user/%s", folder ? folder : service->user->pw_dir,
                     service->name);
}

/* PM2 takes the name of the init system, or of a distribution that has it. */
static bool means_systemd(const char *platform)
{
    static const char *const names[] = {"systemd", "ubuntu", "debian", "centos", "arch", "oracle"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(platform, names[i]))
            return true;
    return false;
}

static int with_service(const struct invocation *call,
                        int (*act)(const struct invocation *call, const struct service *service))
{
    if (call->args.count > 0 && !means_systemd(call->args.items[0]))
        return output_misuse("pm knows only systemd; have %s run `pmd --service`",
                             call->args.items[0]);
    const char *name = flag_text(call, "user");
    struct service service = {
        .user = name ? getpwnam(name) : getpwuid(geteuid()),
        .user_manager = flag_given(call, "user-unit"),
    };
    if (!service.user)
        return name ? output_error("there is no user %s", name)
                    : output_error("user %u has no account", geteuid());
    if (service.user_manager && service.user->pw_uid != geteuid())
        return output_misuse("--user-unit is only for the calling user");
    service.home = choose_home(call, service.user);
    service.name = choose_name(call, &service);
    service.path = choose_path(&service);
    int code = act(call, &service);
    free(service.home);
    free(service.name);
    free(service.path);
    return code;
}

static bool render(struct buf *text, const struct service *service, struct error *error)
{
    AUTO_FREE char *path =
        install_helper(service->user_manager ? "user.service.in" : "system.service.in");
    AUTO_BUF struct buf template = {0};
    if (!file_read(path, &template, UNIT_MAX_SIZE))
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    AUTO_FREE char *pm = install_program("pm");
    AUTO_FREE char *pmd = install_program("pmd");
    bool is_system_daemon = text_equal(service->path, "/etc/systemd/system/pm.service");
    const struct unit unit = {
        .user = service->user->pw_name,
        .uid = service->user->pw_uid,
        .home = service->home,
        .pm = pm,
        .pmd = pmd,
        .apps_folder = is_system_daemon ? SYSCONFDIR "/pm/apps.d" : NULL,
    };
    return unit_render(text, buf_str(&template), &unit, error);
}

/* With --json an object that holds `text` as `key`; otherwise the text alone. */
static void print_result(const struct invocation *call, const struct service *service,
                         const char *key, const struct buf *text)
{
    if (!call->json) {
        if (key)
            output_data(text);
        return;
    }
    json_t *result = json_object();
    json_put_str(result, "unit", service->name);
    json_put_str(result, "path", service->path);
    if (key)
        json_put_str(result, key, buf_str(text));
    output_json(result);
    json_decref(result);
}

static int print_sudo_command(const struct invocation *call, const struct service *service)
{
    AUTO_FREE char *pm = install_program("pm");
    AUTO_BUF struct buf line = {0};
    buf_add_str(&line, "sudo env PM_HOME=");
    shell_quote(&line, service->home);
    buf_add_char(&line, ' ');
    shell_quote(&line, pm);
    buf_printf(&line, " %s -u ", call->command->name);
    shell_quote(&line, service->user->pw_name);
    if (flag_given(call, "service-name")) {
        buf_add_str(&line, " --service-name ");
        shell_quote(&line, flag_text(call, "service-name"));
    }
    buf_add_char(&line, '\n');
    output_error("a system unit needs root. Use --user-unit, or run this:");
    print_result(call, service, "command", &line);
    return EXIT_FAILED;
}

static bool needs_root(const struct service *service)
{
    return !service->user_manager && geteuid() != 0;
}

static bool check_may_change(const struct service *service, struct error *error)
{
    if (!systemd_is_running())
        return fail(error, "systemd is not running here; in a container, use `pm runtime`");
    AUTO_BUF struct buf present = {0};
    bool found = file_read(service->path, &present, UNIT_MAX_SIZE) || errno != ENOENT;
    if (found && !text_starts_with(buf_str(&present), UNIT_MARK))
        return fail(error, "pm did not write %s, and leaves it alone", service->path);
    return true;
}

static bool check_home_owner(const struct service *service, struct error *error)
{
    struct stat home;
    if (stat(service->home, &home) == 0 && home.st_uid != service->user->pw_uid)
        return fail(error, "%s does not belong to %s; name its owner with -u", service->home,
                    service->user->pw_name);
    return true;
}

static bool write_unit(const char *path, const struct buf *text, struct error *error)
{
    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *draft = xasprintf("%s.new", path);
    AUTO_CLOSE int fd = -1;
    if (folder_create(folder, 0755))
        fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd >= 0 && fchmod(fd, 0644) == 0 && fd_write_all(fd, text->data, text->length) &&
        fsync(fd) == 0 && rename(draft, path) == 0)
        return true;
    fail(error, "cannot write %s: %s", path, strerror(errno));
    unlink(draft);
    return false;
}

static bool install(const struct service *service, const struct buf *text, struct error *error)
{
    bool user = service->user_manager;
    if (!check_may_change(service, error) || !check_home_owner(service, error) ||
        !write_unit(service->path, text, error) || !systemctl(user, "enable", service->name, error))
        return false;
    if (!systemctl(user, "start", service->name, error))
        return fail(error, "%s; see journalctl %s-u %s", error->text, user ? "--user " : "",
                    service->name);
    if (user && !systemd_lingers(service->user->pw_name) && !systemd_enable_linger(error))
        return fail(error,
                    "%s runs, but only while you are logged in: %s. Run: sudo loginctl "
                    "enable-linger %s",
                    service->name, error->text, service->user->pw_name);
    return true;
}

static int startup(const struct invocation *call, const struct service *service)
{
    AUTO_BUF struct buf text = {0};
    struct error error;
    if (!render(&text, service, &error))
        return output_error("%s", error.text);
    if (flag_given(call, "print")) {
        print_result(call, service, "text", &text);
        return EXIT_DONE;
    }
    if (needs_root(service))
        return print_sudo_command(call, service);
    if (!install(service, &text, &error))
        return output_error("%s", error.text);
    output_notice("%s is running, and starts the apps of %s at boot", service->name, service->home);
    print_result(call, service, NULL, NULL);
    return EXIT_DONE;
}

static bool uninstall(const struct service *service, struct error *error)
{
    bool user = service->user_manager;
    if (access(service->path, F_OK) != 0)
        return fail(error, "there is no %s", service->path);
    if (!check_may_change(service, error) || !systemctl(user, "stop", service->name, error) ||
        !systemctl(user, "disable", service->name, error))
        return false;
    if (unlink(service->path) != 0)
        return fail(error, "cannot remove %s: %s", service->path, strerror(errno));
    return systemctl(user, "daemon-reload", NULL, error);
}

static int unstartup(const struct invocation *call, const struct service *service)
{
    if (needs_root(service))
        return print_sudo_command(call, service);
    struct error error;
    if (!uninstall(service, &error))
        return output_error("%s", error.text);
    output_notice("removed %s. Its apps are stopped, and `pm start all` starts them",
                  service->name);
    print_result(call, service, NULL, NULL);
    return EXIT_DONE;
}

static int run_startup(struct invocation *call)
{
    return with_service(call, startup);
}

static int run_unstartup(struct invocation *call)
{
    return with_service(call, unstartup);
}

/* unstartup takes all but the first. */
static const struct flag flags[] = {
    {"print", 0, NULL, "only print the unit"},
    {"user", 'u', "USER", "whose daemon it is, by default the caller's"},
    {"hp", 0, "FOLDER", "that user's home folder, which holds .pm"},
    {"service-name", 0, "NAME", "the unit's name"},
    {"user-unit", 0, NULL, "use the caller's own systemd manager, which needs no root"},
    {0},
};

const struct command startup_command = {
    .name = "startup",
    .usage = "[systemd]",
    .summary = "start the apps at boot, with a systemd unit",
    .run = run_startup,
    .flags = flags,
    .max_args = 1,
    .local_only = true,
    .keeps_root = true,
};

const struct command unstartup_command = {
    .name = "unstartup",
    .usage = "[systemd]",
    .summary = "stop and remove that unit",
    .run = run_unstartup,
    .flags = flags + 1,
    .max_args = 1,
    .local_only = true,
    .keeps_root = true,
};
