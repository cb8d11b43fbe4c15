/* The options that decide what is compared with what. */
#pragma once

#include "store/model/case_key.h"

typedef struct {
    double threshold;   /* 0.03 for 3% */
    int64_t latest;     /* or NO_VALUE */
    GPtrArray *ignored; /* interned KEYs */
    GPtrArray *within;  /* interned KEYs */
    GPtrArray *changed; /* interned KEYs */
    const char *by;     /* interned; or NULL */
} Rules;

static inline bool rules_ignore(const Rules *rules, const char *key)
{
    return g_ptr_array_find(rules->ignored, intern(key), NULL);
}

/* The key without the parts that are ignored. */
static inline CaseKey rules_mask(const Rules *rules, const CaseKey *key)
{
    CaseKey masked = *key;
    for (guint i = 0; i < rules->ignored->len; i++) {
        const KeyPart *part = key_part_find(rules->ignored->pdata[i]);
        if (part)
            key_part_clear(part, &masked);
    }
    return masked;
}
