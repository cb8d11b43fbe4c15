#include "store/analysis/history/shifts.h"
#include "store/base/statistics.h"

#include <math.h>

typedef struct {
    Shift shift;
    const CaseResult *result;
} CaseShift;

static void change_free(gpointer data)
{
    Change *change = data;
    g_ptr_array_unref(change->cases);
    g_ptr_array_unref(change->environment);
    g_ptr_array_unref(change->notes);
    g_free(change);
}

/* Only shifts of one class are ever one change. */
static int class_of(const Shift *shift)
{
    return shift->on_new_hosts << 4 | (int)shift->kind << 3 | (shift->ratio > 1) << 2 |
           (shift->ended == NO_NIGHT) << 1 | shift->provisional;
}

static int by_class_and_night(gconstpointer a, gconstpointer b)
{
    const Shift *first = a;
    const Shift *second = b;
    int order = class_of(first) - class_of(second);
    order = order ? order : g_strcmp0(first->accepted, second->accepted);
    return order ? order : (int)first->night - (int)second->night;
}

static bool joins(const Shift *first, const Shift *next)
{
    return class_of(first) == class_of(next) && first->accepted == next->accepted &&
           (first->kind == CHANGE_DRIFT || next->night - first->night <= NEAR_NIGHTS);
}

/* A step's date can be a night off, so the nights beside it count if nothing changed on it. */
static GPtrArray *environment_at(const Shift *shift, const GPtrArray *nights)
{
    GPtrArray *changes =
        environment_changes(nights->pdata[shift->night - 1], nights->pdata[shift->last]);
    if (changes->len || shift->kind == CHANGE_DRIFT)
        return changes;
    g_ptr_array_unref(changes);
    return environment_changes(nights->pdata[MAX(shift->night, 2) - 2],
                               nights->pdata[MIN(shift->night + 1, nights->len - 1)]);
}

/* A label that only one night has is the user's remark on that night, and no cause. */
static void move_notes(Change *change, const GPtrArray *nights)
{
    for (guint i = change->environment->len; i-- > 0;) {
        const EnvironmentChange *each = change->environment->pdata[i];
        guint labelled = 0;
        for (guint night = 0; night < nights->len; night++) {
            const GPtrArray *runs = nights->pdata[night];
            bool has_label = false;
            for (guint r = 0; r < runs->len; r++)
                has_label |= run_label(runs->pdata[r], intern(each->key)) != NULL;
            labelled += has_label;
        }
        if (labelled != 1)
            continue;
        g_ptr_array_add(
            change->notes,
            g_strconcat(each->key, "=", each->candidate ? each->candidate : each->baseline, NULL));
        g_ptr_array_remove_index(change->environment, i);
    }
}

static Change *change_of(const CaseShift *members, size_t count, const GPtrArray *nights)
{
    Change *change = g_new(Change, 1);
    *change = (Change){members[(count - 1) / 2].shift, .least_ratio = INFINITY,
                       .cases = g_ptr_array_new(), .notes = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GArray) ratios = values_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const CaseShift *member = members; member < members + count; member++) {
        values_add(ratios, member->shift.ratio);
        change->least_ratio = fmin(change->least_ratio, member->shift.ratio);
        change->greatest_ratio = fmax(change->greatest_ratio, member->shift.ratio);
        change->shift.ended = MAX(change->shift.ended, member->shift.ended);
        if (g_hash_table_add(seen, (gpointer)member->result))
            g_ptr_array_add(change->cases, (gpointer)member->result);
    }
    g_ptr_array_sort(change->cases, cases_by_key);
    change->shift.ratio = median_of_times(values_data(ratios), count);
    change->environment = environment_at(&change->shift, nights);
    move_notes(change, nights);
    return change;
}

static int urgency(const Shift *shift)
{
    return shift_stands_slower(shift) ? 2 - shift->provisional : 0;
}

static int most_urgent_first(gconstpointer a, gconstpointer b)
{
    const Shift *first = &(*(Change *const *)a)->shift;
    const Shift *second = &(*(Change *const *)b)->shift;
    return urgency(first) != urgency(second) ? urgency(second) - urgency(first)
                                             : (int)second->night - (int)first->night;
}

GPtrArray *changes_gather(const GPtrArray *cases, const GPtrArray *nights)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(CaseShift));
    for (guint c = 0; c < cases->len; c++) {
        const CaseHistory *entry = cases->pdata[c];
        for (guint i = 0; i < entry->shifts->len; i++)
            g_array_append_vals(all, &(CaseShift){*shift_at(entry, i), entry->result}, 1);
    }
    g_array_sort(all, by_class_and_night);
    GPtrArray *changes = g_ptr_array_new_with_free_func(change_free);
    for (guint start = 0, end = 0; start < all->len; start = end) {
        const CaseShift *first = &g_array_index(all, CaseShift, start);
        while (end < all->len && joins(&first->shift, &g_array_index(all, CaseShift, end).shift))
            end++;
        g_ptr_array_add(changes, change_of(first, end - start, nights));
    }
    g_ptr_array_sort(changes, most_urgent_first);
    return changes;
}
