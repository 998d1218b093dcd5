#include "cli/config/yaml_writer.h"

#include "src/config/values.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

static int add_output(void *out, unsigned char *bytes, size_t size)
{
    buf_add(out, bytes, size);
    return 1;
}

/* Whether no version of YAML would take it for a number, a truth value or null. */
static bool is_plainly_text(const char *text)
{
    bool truth;
    return isalpha((unsigned char)*text) && strlen(text) > 1 && !parse_bool(text, &truth) &&
           strcasecmp(text, "null") != 0;
}

static int add_scalar(yaml_document_t *document, const char *text, bool quoted)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
                                    quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                           : YAML_ANY_SCALAR_STYLE);
}

/* Returns the node's id, or 0. */
static int add_node(yaml_document_t *document, json_t *value)
{
    const char *key;
    json_t *member;
    if (json_is_object(value)) {
        int mapping = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
        json_object_foreach (value, key, member) {
            int name = add_scalar(document, key, false), node = add_node(document, member);
            if (!node || !yaml_document_append_mapping_pair(document, mapping, name, node))
                return 0;
        }
        return mapping;
    }
    if (json_is_array(value)) {
        int sequence = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
        for (size_t i = 0; i < json_array_size(value); i++) {
            int node = add_node(document, json_array_get(value, i));
            if (!node || !yaml_document_append_sequence_item(document, sequence, node))
                return 0;
        }
        return sequence;
    }
    const char *text = json_string_value(value);
    if (text)
        return add_scalar(document, text, !is_plainly_text(text));
    AUTO_BUF struct buf written = {0};
    json_write(&written, value);
    return add_scalar(document, written.data, false);
}

bool yaml_write_documents(struct buf *out, const json_t *documents)
{
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, add_output, out);
    yaml_emitter_set_width(&emitter, -1);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(documents); i++) {
        yaml_document_t document;
        yaml_document_initialize(&document, NULL, NULL, NULL, false, true);
        ok = add_node(&document, json_array_get(documents, i));
        if (ok)
            ok = yaml_emitter_dump(&emitter, &document);
        else
            yaml_document_delete(&document);
    }
    yaml_emitter_delete(&emitter);
    return ok;
}
