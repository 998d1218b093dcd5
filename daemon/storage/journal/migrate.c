#include "daemon/storage/journal/migrate.h"

#include "src/base/text.h"

#include <string.h>

/* Version 1 has numbers, and leaves out a 0. `words` is separated by spaces. */
static void put_word_for_number(json_t *record, const char *member, const char *words)
{
    for (int64_t skip = json_get_int(record, member, 0); skip > 0 && strchr(words, ' '); skip--)
        words = strchr(words, ' ') + 1;
    json_put(record, member, json_stringn(words, strcspn(words, " ")));
}

static void from_version_1(json_t *record)
{
    put_word_for_number(record, "role", "primary successor retiring setup relay");
    put_word_for_number(
        record, "phase",
        "stopped errored waiting queued starting online lingering draining stopping killing");
    put_word_for_number(record, "goal", "run restart stop remove");
    put_word_for_number(record, "owed", "none spawn drain signal kill forget");
    put_word_for_number(record, "runtime", "binary script node bun");
    json_put_int(record, "commanded", json_get_int(record, "gated", 0));
    json_put_int(record, "executed", json_get_int(record, "run_started_at", 0) != 0);
    json_object_set(record, "listeners", json_object_get(record, "seats"));

    /* For these two, "outdated" stood for what is now another role. */
    bool setup = text_equal(json_get_str(record, "role"), "setup");
    bool relay = text_equal(json_get_str(record, "role"), "relay");
    if ((setup || relay) && json_get_int(record, "outdated", 0)) {
        json_put_str(record, "role", setup ? "earlier setup" : "retiring relay");
        json_object_del(record, "outdated");
    }
}

void migrate_instance_record(json_t *record, int version)
{
    if (version == 1)
        from_version_1(record);
}
