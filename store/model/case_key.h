/* What is measured. All text in the model is interned, so structs copy by
 * assignment, nobody frees text, and equal texts are equal pointers. Unknown text is NULL and an
 * unknown number is NO_VALUE. */
#pragma once

#include "store/base/intern.h"
#include "store/base/units.h"

typedef struct {
    const char *primitive;
    const char *impl;
    const char *dtype;
    const char *device;
    int64_t ranks;
    int64_t nodes;
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t bytes;
    const char *method;
    const char *params; /* whatever else changes the work: "groups=8;stride=8" */
    const char *place;  /* the part of the job, if not the whole: "node3:5>node9:5" */
} CaseKey;

/* Of a job that died before it said what it would measure. */
#define UNKNOWN_PRIMITIVE "unknown"

/* A key whose parts are all unknown: the start for building one. */
CaseKey case_key_blank(void);

/* Interns the texts of a key that was built from other strings. Empty text becomes NULL. */
void case_key_intern(CaseKey *key);

/* For GHashTable, on interned keys. */
guint case_key_hash(gconstpointer key);
gboolean case_key_equal(gconstpointer a, gconstpointer b);

/* The order of files and tables: sizes vary fastest. */
int case_key_compare(const CaseKey *a, const CaseKey *b);

/* "1024x128x1024" (m, n, k) or "8 MiB". The caller frees it. */
char *case_key_size_text(const CaseKey *key);

/* Its known parts, with `space` between the words and `comma` before each count, the method and
 * the size. The caller frees it. */
char *case_key_name(const CaseKey *key, const char *space, const char *comma);

/* "tp_columnwise serial;backend=mpi;order=AG_before float16 1024x128x1024". The caller frees it. */
char *case_key_describe(const CaseKey *key);

/* For ordering the sizes of one primitive: m n k, or the bytes. Negative if it is not known. */
double case_key_magnitude(const CaseKey *key);

/* The key's parts by name, in the order of the struct, for code that treats them all alike. */
typedef struct {
    const char *name;
    bool is_number;
    size_t offset;
} KeyPart;

#define KEY_PART_COUNT 13
extern const KeyPart key_parts[KEY_PART_COUNT];

const KeyPart *key_part_find(const char *name);
const char *key_part_text(const KeyPart *part, const CaseKey *key);
int64_t key_part_number(const KeyPart *part, const CaseKey *key);
void key_part_set_text(const KeyPart *part, CaseKey *key, const char *text);
void key_part_set_number(const KeyPart *part, CaseKey *key, int64_t number);
void key_part_clear(const KeyPart *part, CaseKey *key);

/* Either kind of part as text, or NULL when it is unknown. The caller frees it. */
char *key_part_format(const KeyPart *part, const CaseKey *key);

/* A set of parts, as bits in the order of key_parts. */
typedef unsigned Parts;
enum {
    PART_PRIMITIVE = 1 << 0,
    PART_IMPL = 1 << 1,
    PART_DTYPE = 1 << 2,
    PART_DEVICE = 1 << 3,
    PART_RANKS = 1 << 4,
    PART_NODES = 1 << 5,
    PART_M = 1 << 6,
    PART_N = 1 << 7,
    PART_K = 1 << 8,
    PART_BYTES = 1 << 9,
    PART_METHOD = 1 << 10,
    PART_PARAMS = 1 << 11,
    PART_PLACE = 1 << 12,

    PARTS_SIZE = PART_M | PART_N | PART_K | PART_BYTES,
    PARTS_ALL = (1 << KEY_PART_COUNT) - 1,
    PARTS_BUT_SIZE = PARTS_ALL & ~PARTS_SIZE,
};

CaseKey key_without(const CaseKey *key, Parts parts);

/* The parts in which two interned keys differ. */
Parts key_differences(const CaseKey *a, const CaseKey *b);
