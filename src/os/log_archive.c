#include "src/os/log_archive.h"

#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/path.h"
#include "src/os/trusted_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const endings[LOG_ARCHIVE_FORMS] = {"", ".gz-part", ".gz"};

static bool is_suffix(const char *text)
{
    if (!text_starts_with(text, ".0"))
        return false;
    size_t digits = strspn(text + 1, "0123456789");
    if (digits < 6 || digits > 18 || (digits > 6 && text[2] == '0'))
        return false;
    for (size_t form = 0; form < LOG_ARCHIVE_FORMS; form++)
        if (text_equal(text + 1 + digits, endings[form]))
            return true;
    return false;
}

const char *log_archive_suffix(const char *name)
{
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        if (is_suffix(dot))
            return dot;
    return NULL;
}

char *log_archive_name(const struct log_archives *archives, int64_t number,
                       enum log_archive_form form)
{
    return xasprintf("%s.0%05" PRId64 "%s", archives->log_name, number, endings[form]);
}

static int by_value(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void read_numbers(struct log_archives *archives, DIR *listing)
{
    struct buf found = {0};
    size_t length = strlen(archives->log_name);
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (text_starts_with(name, archives->log_name) && is_suffix(name + length))
            buf_add(&found, &(int64_t){strtoll(name + length + 1, NULL, 10)}, sizeof(int64_t));
    }
    size_t count = found.length / sizeof(int64_t);
    int64_t *numbers = archives->numbers = (int64_t *)buf_take(&found);
    qsort(numbers, count, sizeof *numbers, by_value);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || numbers[i] != numbers[archives->count - 1])
            numbers[archives->count++] = numbers[i];
}

/* realpath() follows any link, so its answer counts only if the careful way leads there too. */
static char *resolve(const char *path)
{
    struct stat link, opened, target;
    if (lstat(path, &link) < 0 || !S_ISLNK(link.st_mode))
        return xstrdup(path);
    AUTO_CLOSE int fd = trusted_open(path, O_RDONLY, 0);
    AUTO_FREE char *real = realpath(path, NULL);
    bool agreed = fd >= 0 && real && fstat(fd, &opened) == 0 && lstat(real, &target) == 0 &&
                  file_is_same(&opened, &target);
    return xstrdup(agreed ? real : path);
}

bool log_archives_open(struct log_archives *archives, const char *path)
{
    AUTO_FREE char *real = resolve(path);
    *archives = (struct log_archives){.log_name = xstrdup(path_name(real))};
    archives->folder = trusted_open_parent(real);
    if (archives->folder < 0)
        return false;
    int fd = openat(archives->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        fd_close(&fd);
        return false;
    }
    read_numbers(archives, listing);
    closedir(listing);
    return true;
}

void log_archives_close(struct log_archives *archives)
{
    fd_close(&archives->folder);
    free(archives->log_name);
    free(archives->numbers);
}
