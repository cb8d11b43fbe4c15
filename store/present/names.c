#include "store/present/names.h"

#include "store/workload/impl_name.h"

#include <inttypes.h>

struct Names {
    CaseKey shared; /* the parts that every case has alike */
    Parts varying;
    GHashTable *short_impls;
};

static void count(GHashTable *counts, const char *name, const char *option)
{
    char *key = g_strconcat(name, ";", option, NULL);
    size_t *counter = g_hash_table_lookup(counts, key);
    if (counter) {
        g_free(key);
    } else {
        counter = g_new0(size_t, 1);
        g_hash_table_insert(counts, key, counter);
    }
    ++*counter;
}

static size_t count_of(GHashTable *counts, const char *name, const char *option)
{
    g_autofree char *key = g_strconcat(name, ";", option, NULL);
    return *(size_t *)g_hash_table_lookup(counts, key);
}

/* An option goes if every impl of that name has it. The name counts as an option of itself. */
static void shorten_impls(GHashTable *impls)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GList) all = g_hash_table_get_keys(impls);
    for (GList *impl = all; impl; impl = impl->next) {
        g_auto(GStrv) words = impl_fields(impl->data);
        for (char **word = words; *word; word++)
            count(counts, words[0], *word);
    }
    for (GList *impl = all; impl; impl = impl->next) {
        g_auto(GStrv) words = impl_fields(impl->data);
        g_autoptr(GString) name = g_string_new(words[0]);
        for (char **option = words + 1; *option; option++)
            if (count_of(counts, words[0], *option) != count_of(counts, words[0], words[0]))
                g_string_append_printf(name, ";%s", *option);
        g_hash_table_insert(impls, impl->data, (char *)intern(name->str));
    }
}

Names *names_new(const GPtrArray *cases)
{
    Names *names = g_new(Names, 1);
    *names = (Names){case_key_blank(), PART_PRIMITIVE | PART_IMPL | PARTS_SIZE,
                     g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < cases->len; i++) {
        const CaseKey *key = &((const CaseResult *)cases->pdata[i])->key;
        if (i == 0)
            names->shared = *key;
        names->varying |= key_differences(key, &names->shared);
        if (key->impl)
            g_hash_table_add(names->short_impls, (char *)key->impl);
    }
    names->shared = key_without(&names->shared, names->varying);
    shorten_impls(names->short_impls);
    return names;
}

void names_free(Names *names)
{
    g_hash_table_unref(names->short_impls);
    g_free(names);
}

const char *names_impl(const Names *names, const char *impl)
{
    const char *shortened = g_hash_table_lookup(names->short_impls, impl);
    return shortened ? shortened : impl;
}

char *names_describe_fully(const CaseKey *key)
{
    return case_key_name(key, " · ", " · ");
}

char *names_describe(const Names *names, const CaseKey *key, Parts parts)
{
    CaseKey shown = key_without(key, ~(parts & names->varying));
    shown.impl = names_impl(names, shown.impl);
    return names_describe_fully(&shown);
}

char *names_shared(const Names *names)
{
    return names_describe_fully(&names->shared);
}

char *names_layer(const Names *names, const char *model, const CaseKey *key)
{
    g_autofree char *kind = names_describe(names, key, PARTS_BUT_SIZE);
    return g_strdup_printf("%s · %" PRId64 " tokens%s%s", model, key->m, *kind ? " · " : "", kind);
}
