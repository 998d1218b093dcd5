#include "daemon/storage/records.h"

#include "src/base/text.h"

#include <inttypes.h>
#include <stdio.h>

#define KEY_OPENING "{\"key\":"
#define COMMIT "{}\n"
#define GONE ",\"gone\":true}"

struct record_line {
    const char *text;
    size_t size;
    UT_hash_handle hh; /* by the key as written, with its quotes */
};

static const struct {
    const char *name;
    int version;
} formats[] = {
    [RECORDS_JOURNAL] = {"pm-journal", 2},
    [RECORDS_LIST] = {"pm-list", 1},
    [RECORDS_SNAPSHOT] = {"pm-list", 1},
};

/* How often each file has been begun. */
static unsigned editions[COUNT_OF(formats)];

void records_begin_file(struct buf *out, enum record_file file)
{
    editions[file]++;
    buf_printf(out, "{\"format\":\"%s\",\"version\":%d}\n", formats[file].name,
               formats[file].version);
}

void records_commit(struct buf *out)
{
    buf_add_str(out, COMMIT);
}

static void write_key(struct buf *out, const char *kind, const char *name)
{
    AUTO_FREE char *key = xasprintf("%s:%s", kind, name);
    json_write_string(out, key, strlen(key));
}

void record_begin(struct buf *out, const char *kind, const char *name)
{
    buf_add_str(out, KEY_OPENING);
    write_key(out, kind, name);
}

void record_begin_numbered(struct buf *out, const char *kind, int number)
{
    buf_printf(out, KEY_OPENING "\"%s:%d\"", kind, number);
}

void record_end(struct buf *out)
{
    buf_add_str(out, "}\n");
}

void record_end_as_gone(struct buf *out)
{
    buf_add_str(out, GONE "\n");
}

void records_add_caller(struct buf *out, enum record_file file, struct caller_env *caller)
{
    if (caller->written[file] == editions[file])
        return;
    caller->written[file] = editions[file];
    record_begin(out, "env", caller->hash);
    member_json(out, "variables", caller->variables);
    record_end(out);
}

static json_t *parse(const char *text, size_t size)
{
    struct error ignored;
    return json_read(text, size, &ignored);
}

/* With both quotes; 0 if the line has none. */
static size_t key_size(const char *line, size_t size)
{
    const size_t start = strlen(KEY_OPENING);
    if (size <= start || memcmp(line, KEY_OPENING "\"", start + 1) != 0)
        return 0;
    for (size_t at = start + 1; at < size; at += line[at] == '\\' ? 2 : 1)
        if (line[at] == '"')
            return at + 1 - start;
    return 0;
}

static void index_line(struct records *records, const char *line, size_t size, bool verify)
{
    size_t length = key_size(line, size);
    json_auto_t *parsed = verify && length > 0 ? parse(line, size) : NULL;
    if (length == 0 || (verify && !parsed)) {
        records->damaged = true;
        return;
    }
    const char *key = line + strlen(KEY_OPENING);
    struct record_line *entry;
    HASH_FIND(hh, records->lines, key, length, entry);
    if (!entry) {
        entry = xmalloc(sizeof *entry);
        HASH_ADD_KEYPTR(hh, records->lines, key, length, entry);
    }
    entry->text = line;
    entry->size = size;
    if (size == strlen(KEY_OPENING) + length + strlen(GONE) &&
        memcmp(key + length, GONE, strlen(GONE)) == 0) {
        HASH_DEL(records->lines, entry);
        free(entry);
    }
}

static size_t find_last_commit(const struct buf *text)
{
    const size_t length = strlen("\n" COMMIT);
    for (size_t end = text->length; end >= length; end--)
        if (memcmp(text->data + end - length, "\n" COMMIT, length) == 0)
            return end;
    return 0;
}

bool records_read(struct records *records, const struct buf *text, enum record_file file,
                  bool verify, struct error *error)
{
    *records = (struct records){0};
    const char *at = buf_str(text), *end = memchr(at, '\n', text->length);
    json_auto_t *header = end ? parse(at, end - at) : NULL;
    int64_t version = json_get_int(header, "version", 0);
    if (!end || !text_equal(json_get_str(header, "format"), formats[file].name) || version < 1)
        return fail(error, "its first line is not that of a %s file", formats[file].name);
    if (version > formats[file].version)
        return fail(error, "it has format version %" PRId64 ", and this pm reads up to %d", version,
                    formats[file].version);

    records->version = (int)version;
    size_t committed_size = find_last_commit(text);
    records->damaged = committed_size != text->length;
    /* A file is begun whole, so one with no commit was cut later. Its lines are all there is. */
    const char *limit = at + (committed_size ? committed_size : text->length);
    for (at = end + 1; (end = memchr(at, '\n', limit - at)); at = end + 1)
        if (end - at != 2 || memcmp(at, COMMIT, 2) != 0)
            index_line(records, at, end - at, verify);
    return true;
}

void records_free(struct records *records)
{
    struct record_line *line = records->lines;
    HASH_CLEAR(hh, records->lines);
    while (line) {
        struct record_line *next = line->hh.next;
        free(line);
        line = next;
    }
}

json_t *records_find(const struct records *records, const char *kind, const char *name)
{
    AUTO_BUF struct buf key = {0};
    write_key(&key, kind, name);
    struct record_line *line;
    HASH_FIND(hh, records->lines, key.data, key.length, line);
    return line ? parse(line->text, line->size) : NULL;
}

void records_visit(const struct records *records, const char *kind,
                   void (*visit)(void *data, const char *name, json_t *record), void *data)
{
    AUTO_FREE char *prefix = xasprintf("\"%s:", kind);
    size_t length = strlen(prefix);
    for (const struct record_line *line = records->lines; line; line = line->hh.next) {
        if (line->hh.keylen <= length || memcmp(line->hh.key, prefix, length) != 0)
            continue;
        json_auto_t *record = parse(line->text, line->size);
        const char *key = json_get_str(record, "key");
        if (key && text_starts_with(key, prefix + 1))
            visit(data, key + length - 1, record);
    }
}

struct caller_env *records_find_caller(const struct records *records, const json_t *record)
{
    const char *hash = json_get_str(record, "env");
    struct caller_env *caller = hash ? caller_env_find(hash) : NULL;
    json_auto_t *found = hash && !caller ? records_find(records, "env", hash) : NULL;
    json_t *variables = json_object_get(found, "variables");
    return caller_env_is_valid(variables) ? caller_env_get(variables) : caller;
}
