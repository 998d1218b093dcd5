#include "cli/helpers/serve/listing.h"

#include "src/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

static void add_html(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            buf_printf(out, "&#%d;", *text);
        else
            buf_add_char(out, *text);
    }
}

static void add_link(struct buf *out, const char *name, const char *suffix)
{
    buf_add_str(out, "<li><a href=\"");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        buf_printf(out, isalnum(*c) || strchr("-._~", *c) ? "%c" : "%%%02X", *c);
    buf_printf(out, "%s\">", suffix);
    add_html(out, name);
    buf_printf(out, "%s</a>\n", suffix);
}

void listing_write(struct buf *out, const struct folder *folder, int fd, const char *path)
{
    buf_add_str(out, "<!DOCTYPE html>\n<title>");
    add_html(out, path);
    buf_add_str(out, "</title>\n<ul>\n");
    if (!text_equal(path, "/"))
        add_link(out, "..", "/");
    struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        if (!text_equal(entry->d_name, ".") && folder_allows(folder, entry->d_name))
            add_link(out, entry->d_name, entry->d_type == DT_DIR ? "/" : "");
    }
    free(entries);
    buf_add_str(out, "</ul>\n");
}
