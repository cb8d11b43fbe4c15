#include "store/analysis/contest.h"

#include "store/analysis/launches/reduce.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

#define MAX_RIVALS 4 /* the fastest, against which the others are tested */

static void entrant_clear(gpointer entrant)
{
    g_free(((Entrant *)entrant)->side.launches);
}

static void contest_free(gpointer data)
{
    Contest *contest = data;
    g_array_unref(contest->entrants);
    g_ptr_array_unref(contest->failed);
    g_free(contest);
}

GPtrArray *contests_new(void)
{
    return g_ptr_array_new_with_free_func(contest_free);
}

Contest *contests_add(GPtrArray *contests, const CaseKey *key)
{
    Contest *contest = g_new(Contest, 1);
    *contest = (Contest){*key, g_array_new(FALSE, FALSE, sizeof(Entrant)), g_ptr_array_new()};
    g_array_set_clear_func(contest->entrants, entrant_clear);
    g_ptr_array_add(contests, contest);
    return contest;
}

void contest_enter(Contest *contest, const char *name, const CaseResult *result)
{
    if (result->verdict == VERDICT_FAILED)
        g_ptr_array_add(contest->failed, (gpointer)name);
    if (result->verdict == VERDICT_FAILED || result->key.bytes == 0 ||
        !side_newest(&result->candidate))
        return;
    Entrant entrant = {name, result, result->candidate, .launches = result->candidate.used,
                       .disturbed = result->candidate.use == USE_AS_BOUND};
    entrant.side.launches = g_memdup2(entrant.side.launches, entrant.side.count * sizeof(Launch));
    g_array_append_val(contest->entrants, entrant);
}

static int fastest_first(gconstpointer first, gconstpointer second)
{
    const Entrant *a = first;
    const Entrant *b = second;
    if (a->failed != b->failed)
        return a->failed - b->failed;
    return a->time_us != b->time_us ? (a->time_us > b->time_us) - (a->time_us < b->time_us)
                                    : text_compare(a->name, b->name);
}

static void line_up(Contest *contest)
{
    g_array_sort(contest->entrants, fastest_first);
    for (guint i = 0; i < contest->entrants->len; i++) {
        Entrant *entrant = contest_entrant(contest, i);
        entrant->ratio = entrant->ratio_low = entrant->ratio_high = 1;
        entrant->p_beaten = !entrant->failed;
    }
}

static void time_entrants(Contest *contest)
{
    bool uses_means = false;
    for (guint i = 0; i < contest->entrants->len; i++)
        uses_means |= contest_entrant(contest, i)->result->uses_means;
    for (guint i = 0; i < contest->entrants->len; i++) {
        Entrant *entrant = contest_entrant(contest, i);
        if (uses_means && !entrant->result->uses_means)
            side_use_means(&entrant->side);
        entrant->time_us = entrant->side.time_us;
    }
    line_up(contest);
}

/* The Contrasts of two names, in the contests that both entered. */
static GArray *contrasts_between(const GPtrArray *contests, const char *baseline,
                                 const char *candidate)
{
    GArray *contrasts = contrasts_new();
    for (guint i = 0; i < contests->len; i++) {
        Contest *contest = contests->pdata[i];
        const Entrant *pair[] = {contest_find(contest, baseline), contest_find(contest, candidate)};
        if (pair[0] && pair[1])
            contrasts_add(contrasts, &contest->key, &pair[0]->side, &pair[1]->side, contest);
    }
    contrasts_weigh(contrasts);
    return contrasts;
}

/* No threshold absorbs what a launch's cases share, so the test borrows no degrees of freedom from
 * them, and one launch a side is also taken to stray as a whole. */
static void settle(Contest *contest, const char *rival, const char *name, const Contrast *contrast)
{
    Entrant *entrant = (Entrant *)contest_find(contest, name);
    const Entrant *faster = contest_find(contest, rival);
    RatioInterval interval = contrast_interval(contrast);
    if (faster == contest_entrant(contest, 0)) {
        entrant->ratio = interval.ratio;
        entrant->ratio_low = interval.low;
        entrant->ratio_high = interval.high;
    }
    if (faster > entrant || faster - contest_entrant(contest, 0) >= MAX_RIVALS ||
        entrant->disturbed)
        return;
    double tail =
        student_tail(contrast->estimate / hypot(contrast->error, contrast->unseen),
                     contrast->own_freedom > 0 ? contrast->own_freedom : contrast->freedom);
    entrant->p_beaten = fmin(entrant->p_beaten, (contest->entrants->len - 1) * tail);
}

void contests_decide(GPtrArray *contests)
{
    for (guint i = 0; i < contests->len; i++)
        time_entrants(contests->pdata[i]);
    g_autoptr(GHashTable) met = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint c = 0; c < contests->len; c++) {
        const Contest *contest = contests->pdata[c];
        for (guint i = 1; i < contest->entrants->len; i++)
            for (guint j = 0; j < MIN(i, MAX_RIVALS); j++) {
                const char *rival = contest_entrant(contest, j)->name;
                const char *name = contest_entrant(contest, i)->name;
                if (!g_hash_table_add(
                        met, g_strdup_printf("%p %p", (const void *)rival, (const void *)name)))
                    continue;
                g_autoptr(GArray) contrasts = contrasts_between(contests, rival, name);
                for (guint k = 0; k < contrasts->len; k++)
                    settle(contrast_at(contrasts, k)->owner, rival, name,
                           contrast_at(contrasts, k));
            }
    }
}

static Entrant combine(const GPtrArray *contests, const char *name)
{
    g_autoptr(GArray) counts = values_new();
    Entrant all = {.name = name};
    double log_time = 0;
    for (guint i = 0; i < contests->len; i++) {
        const Entrant *entrant = contest_find(contests->pdata[i], name);
        all.disturbed |= entrant->disturbed;
        log_time += log(entrant->time_us) / contests->len;
        values_add(counts, (double)entrant->launches);
    }
    all.time_us = exp(log_time);
    all.launches = (size_t)values_median(counts);
    return all;
}

Contest *contests_combine(const GPtrArray *contests, const GPtrArray *names, GHashTable *failed,
                          GPtrArray *into)
{
    CaseKey blank = case_key_blank();
    Contest *overall = contests_add(into, &blank);
    for (guint i = 0; i < names->len; i++) {
        Entrant entrant = combine(contests, names->pdata[i]);
        entrant.failed = g_hash_table_contains(failed, entrant.name);
        g_array_append_val(overall->entrants, entrant);
    }
    line_up(overall);
    for (guint i = 1; i < names->len; i++)
        for (guint j = 0; j < MIN(i, MAX_RIVALS); j++) {
            const char *rival = contest_entrant(overall, j)->name;
            const char *name = contest_entrant(overall, i)->name;
            g_autoptr(GArray) contrasts = contrasts_between(contests, rival, name);
            g_autoptr(GPtrArray) all = contrasts_list(contrasts);
            Contrast mean = contrasts_mean(all);
            settle(overall, rival, name, &mean);
        }
    return overall;
}

const Entrant *contest_find(const Contest *contest, const char *name)
{
    for (guint i = 0; i < contest->entrants->len; i++)
        if (contest_entrant(contest, i)->name == name)
            return contest_entrant(contest, i);
    return NULL;
}

GPtrArray *contest_best(const Contest *contest)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < contest->entrants->len; i++)
        if (entrant_is_best(contest_entrant(contest, i)))
            g_ptr_array_add(names, (gpointer)contest_entrant(contest, i)->name);
    return names;
}

double contest_best_us(const Contest *contest)
{
    return contest->entrants->len ? contest_entrant(contest, 0)->time_us : NAN;
}
