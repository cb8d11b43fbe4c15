#include "store/workload/checks.h"

#include "store/base/units.h"

#include <inttypes.h>

#define MAX_NAMED 6

/* With no fault in n checks, its rate is under 3 / n at 95%. */
#define RULE_OF_THREE 3

static int64_t count_in(const Fact *fact)
{
    return CLAMP(g_ascii_strtoll(fact->text ? fact->text : "", NULL, 10), 0, G_MAXINT);
}

static CheckTotals soak_totals(const GPtrArray *facts)
{
    CheckTotals last = {0};
    for (guint i = 0; i < facts->len; i++) {
        const char *text = ((const Fact *)facts->pdata[i])->text;
        char *rest = NULL;
        double seconds = g_ascii_strtod(text ? text : "", &rest);
        int64_t checks = g_ascii_strtoll(rest, &rest, 10);
        int64_t wrong = g_ascii_strtoll(rest, NULL, 10);
        if (seconds >= last.seconds && checks >= last.checks && checks < G_MAXINT64 / G_MAXINT)
            last = (CheckTotals){seconds, checks, CLAMP(wrong, 0, checks)};
    }
    return last;
}

CheckTotals run_checks(const Run *run)
{
    g_autoptr(GPtrArray) soaked = run_facts_named(run, NULL, FACT_SOAKED);
    if (soaked->len)
        return soak_totals(soaked);
    CheckTotals totals = {0};
    g_autoptr(GPtrArray) checks = run_facts_named(run, NULL, FACT_CHECKS);
    for (guint i = 0; i < checks->len; i++)
        totals.checks += count_in(checks->pdata[i]);
    g_autoptr(GPtrArray) wrong = run_facts_named(run, NULL, FACT_WRONG_CHECKS);
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < wrong->len; i++) {
        const Fact *fact = wrong->pdata[i];
        if (fact->run_case && g_hash_table_add(counted, run_case_find(fact->run_case, fact->round)))
            totals.wrong += count_in(fact);
    }
    return totals;
}

int64_t run_soak_second(const Run *run, const RunCase *run_case, int64_t round)
{
    if (!g_hash_table_contains(run->facts_by_name, intern(FACT_SOAK)))
        return NO_VALUE;
    g_autoptr(GPtrArray) facts = run_facts_named(run, run_case, FACT_SOAK_SECOND);
    for (guint i = 0; i < facts->len; i++)
        if (((const Fact *)facts->pdata[i])->round == round)
            return count_in(facts->pdata[i]);
    return NO_VALUE;
}

static char *with_commas(int64_t number)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64, number);
    for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, FALSE);
}

static void append_places(GString *text, const GPtrArray *runs)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    g_autoptr(GPtrArray) sizes = g_ptr_array_new();
    for (guint r = 0; r < runs->len; r++) {
        g_autoptr(GPtrArray) facts = run_facts_named(runs->pdata[r], NULL, FACT_WRONG_CHECKS);
        for (guint i = 0; i < facts->len; i++) {
            const Fact *fact = facts->pdata[i];
            g_autofree char *rank = g_strdup_printf("%" PRId64, fact->rank);
            g_autofree char *size =
                fact->run_case ? case_key_size_text(&fact->run_case->key) : NULL;
            g_ptr_array_add(ranks, (gpointer)intern(rank));
            if (size)
                g_ptr_array_add(sizes, (gpointer)intern(size));
        }
    }
    texts_sort_unique(ranks);
    texts_sort_unique(sizes);
    g_autofree char *rank_list = text_list(ranks, MAX_NAMED);
    g_autofree char *size_list = text_list(sizes, MAX_NAMED);
    if (sizes->len)
        g_string_append_printf(text, ", seen on rank%s %s, at %s", text_plural(ranks->len),
                               rank_list, size_list);
}

char *checks_describe(const GPtrArray *runs)
{
    CheckTotals all = {0};
    for (guint i = 0; i < runs->len; i++) {
        CheckTotals own = run_checks(runs->pdata[i]);
        all = (CheckTotals){all.seconds + own.seconds, all.checks + own.checks,
                            all.wrong + own.wrong};
    }
    if (all.checks == 0)
        return NULL;
    g_autofree char *checks = with_commas(all.checks);
    g_autofree char *wrong = with_commas(all.wrong);
    g_autofree char *rate = with_commas(all.checks / (all.wrong ? all.wrong : RULE_OF_THREE));
    GString *text = g_string_new(NULL);
    if (all.wrong) {
        g_string_printf(text, "%s wrong result%s in %s checks, or one in %s", wrong,
                        text_plural(all.wrong), checks, rate);
        append_places(text, runs);
    } else {
        g_string_printf(text, "no wrong result in %s check%s", checks, text_plural(all.checks));
        if (all.seconds > 0 && all.checks > RULE_OF_THREE)
            g_string_append_printf(text, ", so at 95%% fewer than one result in %s is wrong", rate);
    }
    return g_string_free(text, FALSE);
}
