#include "src/base/json_member.h"

#include <string.h>

static void add_name(struct buf *out, const char *name)
{
    size_t size = strlen(name) + strlen(",\"\":");
    stpcpy(stpcpy(stpcpy(buf_reserve(out, size), ",\""), name), "\":");
    buf_commit(out, size);
}

void member_int(struct buf *out, const char *name, int64_t value)
{
    add_name(out, name);
    json_write_int(out, value);
}

void member_bool(struct buf *out, const char *name, bool value)
{
    member_json(out, name, json_boolean(value));
}

void member_str(struct buf *out, const char *name, const char *value)
{
    if (!value)
        return;
    add_name(out, name);
    json_write_string(out, value, strlen(value));
}

void member_json(struct buf *out, const char *name, const json_t *value)
{
    if (!value)
        return;
    add_name(out, name);
    json_write(out, value);
}
