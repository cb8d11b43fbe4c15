#include "store/analysis/group.h"

static void group_free(void *data)
{
    Group *group = data;
    g_ptr_array_unref(group->cases);
    g_free(group);
}

GPtrArray *groups_new(const GPtrArray *cases, Parts ignored)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) index = g_hash_table_new(case_key_hash, case_key_equal);
    for (guint i = 0; i < cases->len; i++) {
        CaseResult *result = cases->pdata[i];
        CaseKey key = key_without(&result->key, ignored);
        Group *group = g_hash_table_lookup(index, &key);
        if (!group) {
            group = g_new(Group, 1);
            *group = (Group){key, ignored, g_ptr_array_new()};
            g_hash_table_insert(index, &group->key, group);
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group->cases, result);
    }
    return groups;
}

/* A family's cases differ only in size, and in `also`. */
static GPtrArray *family_curves(const Group *family, Parts also)
{
    static const Parts axes[] = {PART_BYTES, PART_M, PART_N, PART_K};
    GPtrArray *best = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(axes); i++) {
        if (axes[i] == PART_BYTES && group_case(family, 0)->key.bytes == NO_VALUE)
            continue;
        g_autoptr(GPtrArray) curves = groups_new(family->cases, axes[i] | also);
        if (!best || curves->len < best->len) {
            g_clear_pointer(&best, g_ptr_array_unref);
            best = g_steal_pointer(&curves);
        }
    }
    g_autoptr(GPtrArray) sizes = groups_new(family->cases, also);
    if (sizes->len >= 2 * best->len)
        return best;
    g_ptr_array_unref(best);
    return groups_new(family->cases, PARTS_SIZE | also);
}

GPtrArray *groups_by_curve(const GPtrArray *cases, Parts also)
{
    GPtrArray *curves = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GPtrArray) families = groups_new(cases, PARTS_SIZE | also);
    for (guint i = 0; i < families->len; i++)
        g_ptr_array_extend_and_steal(curves, family_curves(families->pdata[i], also));
    return curves;
}

const KeyPart *group_axis(const Group *curve)
{
    Parts sizes = curve->ignored & PARTS_SIZE;
    return sizes == PARTS_SIZE ? NULL : &key_parts[g_bit_nth_lsf(sizes, -1)];
}
