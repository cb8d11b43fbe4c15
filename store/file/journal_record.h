/* The journal's framing: each record is a header, raw samples, and a GVariant of fields. Header and
 * body have a checksum each, so a reader can find the next record after damage. */
#pragma once

#include "store/model/case_key.h"

#define JOURNAL_VERSION 2

typedef enum {
    RECORD_RUN = 1,     /* (sx): run id, continuation. Always the first */
    RECORD_START,       /* (KEY x): round */
    RECORD_MEASUREMENT, /* (KEY x s ms x): round, status, reason, sample_ranks */
    RECORD_FACT,        /* (mKEY x ms x s s s): round, host, rank, kind, name, text */
} RecordKind;

/* A case key's first five texts (empty for null), its six numbers, and from version 2 its last two
 * texts. */
#define KEY_TYPE "(sssssxxxxxxss)"
#define FIRST_KEY_TYPE "(sssssxxxxxx)"

typedef struct {
    char marker[4];
    uint16_t version;
    uint16_t kind;
    uint32_t fields_size;
    uint32_t sample_count;
    uint32_t body_checksum;
    uint32_t header_checksum; /* of all the above */
} RecordHeader;

/* Takes over a floating `fields`. NULL if there is no memory for the samples. */
GBytes *record_encode(RecordKind kind, GVariant *fields, const int64_t *samples, size_t count);

bool record_header_is_whole(const RecordHeader *header);
size_t record_body_size(const RecordHeader *header);

/* The fields, or NULL if the body is damaged. They point into `body`. */
GVariant *record_decode(const RecordHeader *header, const void *body);

/* The first is floating, and the second interned. */
GVariant *record_key_encode(const CaseKey *key);
CaseKey record_key_decode(GVariant *fields);
