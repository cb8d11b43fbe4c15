#include "store/file/journal_record.h"

#include "store/model/samples.h"

#include <zlib.h>

#define MAX_FIELDS_SIZE (1U << 20)

static const char marker[4] = {'D', 'D', 'L', 'J'};

static const char *const field_types[] = {
    [RECORD_RUN] = "(sx)",
    [RECORD_START] = "(" KEY_TYPE "x)",
    [RECORD_MEASUREMENT] = "(" KEY_TYPE "xsmsx)",
    [RECORD_FACT] = "(m" KEY_TYPE "xmsxsss)",
};

static uint32_t checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

size_t record_body_size(const RecordHeader *header)
{
    return header->fields_size + (size_t)header->sample_count * sizeof(int64_t);
}

GBytes *record_encode(RecordKind kind, GVariant *fields, const int64_t *samples, size_t count)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(fields);
    g_assert(g_str_equal(g_variant_get_type_string(owned), field_types[kind]));
    g_assert(g_variant_get_size(owned) <= MAX_FIELDS_SIZE && count <= MAX_SAMPLES_PER_MEASUREMENT);
    RecordHeader header = {
        .version = JOURNAL_VERSION,
        .kind = (uint16_t)kind,
        .fields_size = (uint32_t)g_variant_get_size(owned),
        .sample_count = (uint32_t)count,
    };
    size_t body_size = record_body_size(&header);
    char *record = g_try_malloc(sizeof header + body_size);
    if (!record)
        return NULL;

    /* Samples come first, where a reader's buffer is aligned for both them and the fields. */
    char *body = record + sizeof header;
    if (count)
        memcpy(body, samples, count * sizeof *samples);
    g_variant_store(owned, body + count * sizeof *samples);
    memcpy(header.marker, marker, sizeof marker);
    header.body_checksum = checksum(body, body_size);
    header.header_checksum = checksum(&header, offsetof(RecordHeader, header_checksum));
    memcpy(record, &header, sizeof header);
    return g_bytes_new_take(record, sizeof header + body_size);
}

bool record_header_is_whole(const RecordHeader *header)
{
    return memcmp(header->marker, marker, sizeof marker) == 0 &&
           header->header_checksum == checksum(header, offsetof(RecordHeader, header_checksum)) &&
           header->fields_size > 0 && header->fields_size <= MAX_FIELDS_SIZE &&
           header->sample_count <= MAX_SAMPLES_PER_MEASUREMENT;
}

GVariant *record_decode(const RecordHeader *header, const void *body)
{
    if (header->kind < RECORD_RUN || header->kind >= G_N_ELEMENTS(field_types) ||
        header->body_checksum != checksum(body, record_body_size(header)))
        return NULL;
    g_autoptr(GString) type = g_string_new(field_types[header->kind]);
    if (header->version == 1)
        g_string_replace(type, KEY_TYPE, FIRST_KEY_TYPE, 1);
    g_autoptr(GVariant) fields = g_variant_ref_sink(g_variant_new_from_data(
        G_VARIANT_TYPE(type->str), (const int64_t *)body + header->sample_count,
        header->fields_size, FALSE, NULL, NULL));
    return g_variant_is_normal_form(fields) ? g_steal_pointer(&fields) : NULL;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

GVariant *record_key_encode(const CaseKey *key)
{
    return g_variant_new(KEY_TYPE, or_empty(key->primitive), or_empty(key->impl),
                         or_empty(key->dtype), or_empty(key->device), or_empty(key->method),
                         key->ranks, key->nodes, key->m, key->n, key->k, key->bytes,
                         or_empty(key->params), or_empty(key->place));
}

CaseKey record_key_decode(GVariant *fields)
{
    CaseKey key = {0};
    bool is_first = g_variant_is_of_type(fields, G_VARIANT_TYPE(FIRST_KEY_TYPE));
    g_variant_get(fields, is_first ? "(&s&s&s&s&sxxxxxx)" : "(&s&s&s&s&sxxxxxx&s&s)",
                  &key.primitive, &key.impl, &key.dtype, &key.device, &key.method, &key.ranks,
                  &key.nodes, &key.m, &key.n, &key.k, &key.bytes, &key.params, &key.place);
    case_key_intern(&key);
    return key;
}
