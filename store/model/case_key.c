#include "store/model/case_key.h"

#include "store/base/text.h"

#include <inttypes.h>
#include <math.h>

const KeyPart key_parts[KEY_PART_COUNT] = {
    {"primitive", false, offsetof(CaseKey, primitive)},
    {"impl", false, offsetof(CaseKey, impl)},
    {"dtype", false, offsetof(CaseKey, dtype)},
    {"device", false, offsetof(CaseKey, device)},
    {"ranks", true, offsetof(CaseKey, ranks)},
    {"nodes", true, offsetof(CaseKey, nodes)},
    {"m", true, offsetof(CaseKey, m)},
    {"n", true, offsetof(CaseKey, n)},
    {"k", true, offsetof(CaseKey, k)},
    {"bytes", true, offsetof(CaseKey, bytes)},
    {"method", false, offsetof(CaseKey, method)},
    {"params", false, offsetof(CaseKey, params)},
    {"place", false, offsetof(CaseKey, place)},
};

const KeyPart *key_part_find(const char *name)
{
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        if (g_str_equal(key_parts[i].name, name))
            return &key_parts[i];
    return NULL;
}

const char *key_part_text(const KeyPart *part, const CaseKey *key)
{
    return G_STRUCT_MEMBER(const char *, key, part->offset);
}

int64_t key_part_number(const KeyPart *part, const CaseKey *key)
{
    return G_STRUCT_MEMBER(int64_t, key, part->offset);
}

void key_part_set_text(const KeyPart *part, CaseKey *key, const char *text)
{
    G_STRUCT_MEMBER(const char *, key, part->offset) = text && *text ? intern(text) : NULL;
}

void key_part_set_number(const KeyPart *part, CaseKey *key, int64_t number)
{
    G_STRUCT_MEMBER(int64_t, key, part->offset) = number;
}

void key_part_clear(const KeyPart *part, CaseKey *key)
{
    if (part->is_number)
        key_part_set_number(part, key, NO_VALUE);
    else
        key_part_set_text(part, key, NULL);
}

char *key_part_format(const KeyPart *part, const CaseKey *key)
{
    if (!part->is_number)
        return g_strdup(key_part_text(part, key));
    int64_t number = key_part_number(part, key);
    return number == NO_VALUE ? NULL : g_strdup_printf("%" PRId64, number);
}

CaseKey case_key_blank(void)
{
    CaseKey key = {0};
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        key_part_clear(&key_parts[i], &key);
    return key;
}

void case_key_intern(CaseKey *key)
{
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        if (!key_parts[i].is_number)
            key_part_set_text(&key_parts[i], key, key_part_text(&key_parts[i], key));
}

guint case_key_hash(gconstpointer key)
{
    /* Sizes are mostly powers of two, so the high bits must be folded back in. */
    uint64_t hash = 0;
    for (size_t i = 0; i < KEY_PART_COUNT; i++) {
        const KeyPart *part = &key_parts[i];
        hash ^= part->is_number ? (uint64_t)key_part_number(part, key)
                                : (uintptr_t)key_part_text(part, key);
        hash *= 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    return (guint)hash;
}

gboolean case_key_equal(gconstpointer a, gconstpointer b)
{
    return case_key_compare(a, b) == 0;
}

int case_key_compare(const CaseKey *a, const CaseKey *b)
{
    const char *const texts[][2] = {{a->primitive, b->primitive}, {a->impl, b->impl},
                                    {a->dtype, b->dtype},         {a->device, b->device},
                                    {a->method, b->method},       {a->params, b->params},
                                    {a->place, b->place}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        int order = texts[i][0] == texts[i][1] ? 0 : text_compare(texts[i][0], texts[i][1]);
        if (order)
            return order;
    }
    const int64_t numbers[][2] = {{a->ranks, b->ranks}, {a->nodes, b->nodes}, {a->m, b->m},
                                  {a->n, b->n},         {a->k, b->k},         {a->bytes, b->bytes}};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (numbers[i][0] != numbers[i][1])
            return numbers[i][0] < numbers[i][1] ? -1 : 1;
    return 0;
}

char *case_key_size_text(const CaseKey *key)
{
    if (key->m == NO_VALUE && key->n == NO_VALUE && key->k == NO_VALUE)
        return key->bytes == NO_VALUE ? g_strdup("") : bytes_format(key->bytes);

    const int64_t sizes[] = {key->m, key->n, key->k};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        if (sizes[i] == NO_VALUE)
            g_string_append(text, "*x");
        else
            g_string_append_printf(text, "%" PRId64 "x", sizes[i]);
    }
    return g_string_free(g_string_truncate(text, text->len - 1), FALSE);
}

static void add_word(GString *text, const char *separator, const char *word)
{
    if (word && *word)
        g_string_append_printf(text, "%s%s", text->len ? separator : "", word);
}

static void add_count(GString *text, const char *separator, int64_t number, const char *noun)
{
    g_autofree char *word = number == NO_VALUE ? NULL : count_format((size_t)number, noun);
    add_word(text, separator, word);
}

char *case_key_name(const CaseKey *key, const char *space, const char *comma)
{
    GString *text = g_string_new(NULL);
    const char *const words[] = {key->primitive, key->impl,   key->dtype,
                                 key->device,    key->params, key->place};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        add_word(text, space, words[i]);
    add_count(text, comma, key->ranks, "rank");
    add_count(text, comma, key->nodes, "node");
    add_word(text, comma, key->method);

    const int64_t lengths[] = {key->m, key->n, key->k};
    bool is_whole = key->bytes != NO_VALUE || MIN(key->m, MIN(key->n, key->k)) != NO_VALUE;
    g_autofree char *size = is_whole ? case_key_size_text(key) : NULL;
    add_word(text, comma, size);
    for (size_t i = 0; !is_whole && i < G_N_ELEMENTS(lengths); i++) {
        g_autofree char *word = g_strdup_printf("%c=%" PRId64, "mnk"[i], lengths[i]);
        add_word(text, comma, lengths[i] == NO_VALUE ? NULL : word);
    }
    return g_string_free(text, FALSE);
}

char *case_key_describe(const CaseKey *key)
{
    CaseKey shown = key_without(key, PART_DEVICE | PART_RANKS | PART_NODES | PART_METHOD);
    return case_key_name(&shown, " ", " ");
}

double case_key_magnitude(const CaseKey *key)
{
    return key->m == NO_VALUE ? (double)key->bytes
                              : fabs((double)key->m * (double)key->n * (double)key->k);
}

CaseKey key_without(const CaseKey *key, Parts parts)
{
    CaseKey result = *key;
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        if (parts & (1U << i))
            key_part_clear(&key_parts[i], &result);
    return result;
}

Parts key_differences(const CaseKey *a, const CaseKey *b)
{
    Parts parts = 0;
    for (const KeyPart *part = key_parts; part < key_parts + KEY_PART_COUNT; part++)
        if (part->is_number ? key_part_number(part, a) != key_part_number(part, b)
                            : key_part_text(part, a) != key_part_text(part, b))
            parts |= 1U << (part - key_parts);
    return parts;
}
