#include "cli/versions.h"

#include "cli/client/child.h"
#include "cli/filesystem.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PACKAGE_FILE_LIMIT ((size_t)1024 * 1024)
#define NODE_PATIENCE_MS 2000

/* A string or null. `known` holds the answer for each folder seen. */
static json_t *package_version(json_t *known, const char *folder)
{
    json_t *version = json_object_get(known, folder);
    if (version)
        return version;
    AUTO_FREE char *path = path_join(folder, "package.json"), *parent = path_parent(folder);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    if (file >= 0 && fd_read_all(file, &text, PACKAGE_FILE_LIMIT)) {
        json_auto_t *package = json_read(buf_str(&text), text.length, &ignored);
        version = json_text(json_get_str(package, "version"));
    } else if (text_equal(parent, folder)) {
        version = json_null();
    } else {
        version = json_incref(package_version(known, parent));
    }
    json_put(known, folder, version);
    return version;
}

static json_t *ask_node(const char *program)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return json_null();
    AUTO_CLOSE int answers = ends[0];
    const struct redirection output[] = {{ends[1], STDOUT_FILENO}, {ends[1], STDERR_FILENO}};
    pid_t node =
        child_start((const char *[]){program, "--version", NULL}, output, COUNT_OF(output));
    close(ends[1]);
    if (node < 0)
        return json_null();
    char answer[64] = "";
    bool answered = poll(&(struct pollfd){answers, POLLIN, 0}, 1, NODE_PATIENCE_MS) > 0 &&
                    read(answers, answer, sizeof answer - 1) > 0 && answer[0] == 'v';
    kill(node, SIGKILL);
    waitpid(node, NULL, 0);
    answer[strcspn(answer, "\n")] = '\0';
    return json_text(answered ? answer + 1 : NULL);
}

/* Of the Node that is running, though another be installed since. `known` is by file. */
static json_t *node_version(json_t *known, int64_t pid)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d", (int)pid), *link = path_join(folder, "exe");
    struct stat process, program;
    /* Root must not run a program that another user's app has chosen. */
    if (stat(folder, &process) != 0 || process.st_uid != geteuid() || stat(link, &program) != 0)
        return NULL;
    AUTO_FREE char *file =
        xasprintf("%ju:%ju", (uintmax_t)program.st_dev, (uintmax_t)program.st_ino);
    if (!json_object_get(known, file))
        json_put(known, file, ask_node(link));
    return json_object_get(known, file);
}

void versions_add(json_t *instances)
{
    json_auto_t *packages = json_object(), *nodes = json_object();
    for (size_t i = 0; i < json_array_size(instances); i++) {
        json_t *instance = json_array_get(instances, i);
        const char *script = json_get_str(instance, "script");
        if (script && *script == '/') {
            AUTO_FREE char *folder = path_parent(script);
            if (!filesystem_answers(folder))
                continue;
            json_put_str(instance, "version", json_string_value(package_version(packages, folder)));
        }
        int64_t pid = json_get_int(instance, "pid", 0);
        if (pid > 0 && text_equal(json_get_str(instance, "runtime"), "node"))
            json_put_str(instance, "node_version", json_string_value(node_version(nodes, pid)));
    }
}
