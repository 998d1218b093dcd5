/*
 * The file has the mark of what is stored, and then a ring of segments, each a run of records. It
 * is not mapped, so it adds nothing to the resident size. An event costs one write and there is no
 * index to keep in step: a segment ends at the first record that is torn or out of sequence.
 */
#include "daemon/supervise/events/event_buffer.h"

#include "daemon/keeper/descriptors.h"
#include "src/base/text.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* A daemon that finds another layout starts with an empty file. */
#define LAYOUT 1
#define SEGMENTS 32
#define SEGMENT_SIZE ((size_t)64 * 1024)

/* Four strings follow it: the name, the namespace, the script and the JSON. */
struct header {
    uint64_t checksum; /* of the rest of the record */
    int64_t seq;
    int32_t id;
    uint32_t size; /* with this header */
};

static struct {
    atomic_int fd;
    int64_t identity;
    int64_t last_seq;
    int64_t first_seq[SEGMENTS]; /* 0 for an empty one */
    int newest;
    size_t used; /* of the newest segment */
} buffer = {.fd = -1};

static off_t segment_offset(int segment)
{
    return (off_t)(sizeof(int64_t) + segment * SEGMENT_SIZE);
}

static uint64_t checksum(const char *record, size_t size)
{
    return text_hash(record + sizeof(uint64_t), size - sizeof(uint64_t));
}

int64_t event_buffer_last_seq(void)
{
    return buffer.last_seq;
}

int64_t event_buffer_oldest_seq(void)
{
    int64_t oldest = buffer.last_seq + 1;
    for (int segment = 0; segment < SEGMENTS; segment++)
        if (buffer.first_seq[segment] > 0)
            oldest = MIN(oldest, buffer.first_seq[segment]);
    return oldest;
}

/* What is kept must have no gap, so one event that cannot be kept takes the older ones with it. */
static void discard_all(void)
{
    UNUSED int failed = ftruncate(buffer.fd, segment_offset(0));
    memset(buffer.first_seq, 0, sizeof buffer.first_seq);
    buffer.newest = 0;
    buffer.used = 0;
}

void event_buffer_add(const struct event_source *source, const char *json)
{
    AUTO_BUF struct buf record = {0};
    struct header header = {.seq = ++buffer.last_seq, .id = source->id};
    const char *strings[] = {source->name, source->namespace, source->script, json};
    buf_add(&record, &header, sizeof header);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        buf_add(&record, strings[i], strlen(strings[i]) + 1);
    header.size = (uint32_t)record.length;
    memcpy(record.data, &header, sizeof header);
    header.checksum = checksum(record.data, record.length);
    memcpy(record.data, &header, sizeof header);

    if (buffer.used + record.length > SEGMENT_SIZE) {
        buffer.newest = (buffer.newest + 1) % SEGMENTS;
        buffer.used = 0;
    }
    if (buffer.used == 0)
        buffer.first_seq[buffer.newest] = header.seq;
    off_t offset = segment_offset(buffer.newest) + (off_t)buffer.used;
    buffer.used += record.length;
    if (record.length > SEGMENT_SIZE ||
        pwrite(buffer.fd, record.data, record.length, offset) != (ssize_t)record.length)
        discard_all();
}

struct cursor {
    struct buf bytes;
    size_t offset;
    struct event_record record; /* the last that was read */
};

static void cursor_free(struct cursor *cursor)
{
    buf_free(&cursor->bytes);
}

#define AUTO_CURSOR __attribute__((cleanup(cursor_free)))

static struct cursor read_segment(int segment)
{
    struct cursor cursor = {0};
    ssize_t size = pread(buffer.fd, buf_reserve(&cursor.bytes, SEGMENT_SIZE), SEGMENT_SIZE,
                         segment_offset(segment));
    buf_commit(&cursor.bytes, MAX(size, 0));
    return cursor;
}

static bool read_record(struct cursor *cursor)
{
    const char *at = cursor->bytes.data + cursor->offset;
    size_t left = cursor->bytes.length - cursor->offset;
    struct header header;
    if (left < sizeof header)
        return false;
    memcpy(&header, at, sizeof header);
    struct event_record *record = &cursor->record;
    if (header.size <= sizeof header || header.size > left ||
        (cursor->offset > 0 && header.seq != record->seq + 1) ||
        header.checksum != checksum(at, header.size))
        return false;
    cursor->offset += header.size;
    record->seq = header.seq;
    record->source.id = header.id;
    record->source.name = at + sizeof header;
    record->source.namespace = strchr(record->source.name, '\0') + 1;
    record->source.script = strchr(record->source.namespace, '\0') + 1;
    record->json = strchr(record->source.script, '\0') + 1;
    return true;
}

int64_t event_buffer_visit_some(int64_t after, event_visit_fn *visit, void *data)
{
    int64_t wanted = MAX(after + 1, event_buffer_oldest_seq());
    if (wanted > buffer.last_seq)
        return buffer.last_seq;
    int segment = buffer.newest;
    while (buffer.first_seq[segment] > wanted)
        segment = (segment + SEGMENTS - 1) % SEGMENTS;
    AUTO_CURSOR struct cursor cursor = read_segment(segment);
    while (read_record(&cursor))
        if (cursor.record.seq >= wanted)
            visit(data, &cursor.record);
    return MAX(cursor.record.seq, wanted);
}

void event_buffer_mark_stored(int64_t seq)
{
    UNUSED ssize_t size = pwrite(buffer.fd, &seq, sizeof seq, 0);
}

int64_t event_buffer_stored_seq(void)
{
    int64_t seq;
    return pread(buffer.fd, &seq, sizeof seq, 0) == sizeof seq ? seq : 0;
}

json_t *event_buffer_save(void)
{
    if (buffer.fd < 0) {
        buffer.fd = memfd_create("pm-events", MFD_CLOEXEC);
        buffer.identity = descriptors_identity(buffer.fd);
    }
    return json_pack("{s:i,s:i,s:I,s:I}", "layout", LAYOUT, "fd", (int)buffer.fd, "identity",
                     (json_int_t)buffer.identity, "seq", (json_int_t)buffer.last_seq);
}

static void find_newest_record(void)
{
    for (int segment = 0; segment < SEGMENTS; segment++) {
        AUTO_CURSOR struct cursor cursor = read_segment(segment);
        buffer.first_seq[segment] = read_record(&cursor) ? cursor.record.seq : 0;
        if (buffer.first_seq[segment] > buffer.first_seq[buffer.newest])
            buffer.newest = segment;
    }
    AUTO_CURSOR struct cursor cursor = read_segment(buffer.newest);
    while (read_record(&cursor))
        continue;
    buffer.used = cursor.offset;
    buffer.last_seq = cursor.record.seq;
}

void event_buffer_restore(const json_t *saved)
{
    buffer.identity = json_get_int(saved, "identity", 0);
    if (json_get_int(saved, "layout", 0) == LAYOUT)
        buffer.fd = descriptors_claim((int)json_get_int(saved, "fd", -1), buffer.identity);
    find_newest_record();
    /* The journal's number is behind the file's, unless events could not be kept. */
    int64_t journaled = json_get_int(saved, "seq", 0);
    if (journaled > buffer.last_seq) {
        buffer.last_seq = journaled;
        discard_all();
    }
}
