#include "runner/output/results.h"

#include "runner/output/result_tables.h"
#include "store/base/text.h"
#include "store/present/explain/checks.h"
#include "store/present/findings.h"
#include "store/present/format.h"
#include "store/workload/checks.h"
#include "store/workload/routing.h"

#include <inttypes.h>
#include <stdio.h>

#define FACT_ARITHMETIC "arithmetic"
#define FACT_TRACE_EXPLANATION "trace_explanation"

static char *scan_failure(const Run *run)
{
    g_autoptr(Analysis) analysis = analysis_of_scan(run);
    return outcome_exit_status(analysis_outcome(analysis)) ? g_strdup("the scan found a fault")
                                                           : NULL;
}

char *results_failure(const Run *run)
{
    if (run_is_scan(run))
        return scan_failure(run);
    int64_t ok = 0;
    int64_t wrong = 0;
    for (guint i = 0; i < run->cases->len; i++) {
        const Measurement *worst = worst_measurement(run->cases->pdata[i]);
        if (worst && measurement_is(worst, STATUS_OK))
            ok++;
        else if (worst && !measurement_is(worst, STATUS_UNSUPPORTED))
            wrong++;
    }
    if (wrong > 0)
        return g_strdup_printf("%" PRId64 " of %u case%s failed, timed out or gave a wrong result",
                               wrong, run->cases->len, text_plural(run->cases->len));
    return ok > 0 ? NULL : g_strdup("no case could run here");
}

static void print_heading(const Run *run, const char *failure)
{
    const CaseKey common = common_key(run);
    printf("\n%s\n", failure ? "Partial Results" : "Benchmark Results");
    const char *const shared[] = {common.primitive, common.dtype, common.method, common.params};
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        if (shared[i])
            printf("%s, ", shared[i]);
    printf("%s, ", common.device);
    if (common.ranks != NO_VALUE)
        printf("%" PRId64 " rank%s on %" PRId64 " node%s, ", common.ranks,
               text_plural(common.ranks), common.nodes, text_plural(common.nodes));
    g_autofree char *soaked = span_format(run_checks(run).seconds);
    if (run_checks(run).seconds > 0)
        printf("median over a soak of %s\n", soaked);
    else
        printf("median of %" PRId64 " round%s\n", run->rounds, text_plural(run->rounds));
    if (run->shared_gpu)
        puts("Ranks shared a GPU, so these times say nothing about speed.");
    putchar('\n');
}

static void print_remark(const CaseKey *key, const char *label, const char *text, guint others)
{
    g_autofree char *name = case_key_describe(key);
    bool fails_the_job = *label && !g_str_equal(label, STATUS_UNSUPPORTED);
    g_autofree char *shown =
        (fails_the_job ? text_printable : harmless_text)(text ? text : "no reason was recorded");
    printf("  %s", name);
    if (others > 0)
        printf(" and %u more", others);
    printf("\n      %s%s%s\n", label, *label ? ": " : "", shown);
}

/* Each reason once, with the first case that has it. */
static void print_reasons(const Run *run)
{
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    g_autoptr(GHashTable) counts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    guint unmeasured = 0;
    for (guint i = 0; i < run->cases->len; i++) {
        const Measurement *worst = worst_measurement(run->cases->pdata[i]);
        unmeasured += !worst;
        if (!worst || measurement_is(worst, STATUS_OK))
            continue;
        guint *others = g_hash_table_lookup(counts, worst->reason);
        if (others) {
            ++*others;
        } else {
            g_hash_table_insert(counts, (gpointer)worst->reason, g_new0(guint, 1));
            g_ptr_array_add(firsts, run->cases->pdata[i]);
        }
    }
    for (guint i = 0; i < firsts->len; i++) {
        const RunCase *run_case = firsts->pdata[i];
        const Measurement *worst = worst_measurement(run_case);
        fputs(i == 0 ? "\nNot ok\n" : "", stdout);
        print_remark(&run_case->key, worst->status, worst->reason,
                     *(const guint *)g_hash_table_lookup(counts, worst->reason));
    }
    if (unmeasured > 0)
        printf("\nCases not reached: %u of %u\n", unmeasured, run->cases->len);
}

static guint count_measurements_with(const Run *run, const char *name)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, name);
    g_autoptr(GHashTable) measurements = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        if (fact->run_case)
            g_hash_table_add(measurements, run_case_find(fact->run_case, fact->round));
    }
    return g_hash_table_size(measurements);
}

static void print_disturbances(const Run *run)
{
    guint retaken = count_measurements_with(run, FACT_RETAKES);
    guint disturbed = count_measurements_with(run, FACT_DISTURBED);
    if (disturbed)
        printf("\n%u measurement%s stayed disturbed by other processes, and prove%s nothing.\n",
               disturbed, text_plural(disturbed), disturbed == 1 ? "s" : "");
    else if (retaken)
        printf("\n%u measurement%s taken again, since other processes were in the way.\n", retaken,
               retaken == 1 ? " was" : "s were");
}

static void print_checks(const Run *run)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_autoptr(GPtrArray) findings = findings_new();
    g_ptr_array_add(runs, (gpointer)run);
    explain_checks(runs, "This run had", findings);
    for (guint i = 0; i < findings->len; i++) {
        g_autofree char *text = harmless_text(((const Finding *)findings->pdata[i])->text);
        printf("%s%s\n", i == 0 ? "\n" : "", text);
    }
}

static void print_arithmetic(const Run *run)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, FACT_ARITHMETIC);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        g_autofree char *line =
            fact->run_case ? g_strjoin(": ", fact->run_case->key.dtype, fact->text, NULL) : NULL;
        if (line)
            g_ptr_array_add(lines, (gpointer)intern(line));
    }
    texts_sort_unique(lines);
    for (guint i = 0; i < lines->len; i++)
        printf("%s%s\n", i == 0 ? "\n" : "", (const char *)lines->pdata[i]);
}

static void print_imbalances(const Run *run)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, FACT_IMBALANCE);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        g_autoptr(GPtrArray) ranks = run_facts_named(run, fact->run_case, FACT_BUSIEST_RANK);
        if (!fact->run_case || !ranks->len)
            continue;
        g_autofree char *line = g_strdup_printf(
            "%s, %" PRId64 " tokens: rank %s has %s times the mean", fact->run_case->key.params,
            fact->run_case->key.m, ((const Fact *)ranks->pdata[0])->text, fact->text);
        g_ptr_array_add(lines, (gpointer)intern(line));
    }
    texts_sort_unique(lines);
    if (lines->len)
        puts("\nImbalance of the routing. The busiest rank sets the time, and the rates are its "
             "own");
    for (guint i = 0; i < lines->len; i++)
        printf("  %s\n", (const char *)lines->pdata[i]);
}

/* Each continuation traces the cases that it visits. */
static const Fact *latest_explanation(const Run *run, const RunCase *run_case)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, run_case, FACT_TRACE_EXPLANATION);
    const Fact *latest = NULL;
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        if (!latest || fact->continuation > latest->continuation ||
            (fact->continuation == latest->continuation && fact->round > latest->round))
            latest = fact;
    }
    return latest;
}

static void print_explanations(const Run *run)
{
    const char *heading = "\nWhere the time went, in the traced iteration\n";
    for (guint i = 0; i < run->cases->len; i++) {
        const RunCase *run_case = run->cases->pdata[i];
        const Fact *explanation = latest_explanation(run, run_case);
        if (!explanation)
            continue;
        fputs(heading, stdout);
        heading = "";
        print_remark(&run_case->key, "", explanation->text, 0);
    }
}

void results_print(const Dataset *dataset, const Run *run, const char *failure)
{
    if (run && run_is_scan(run)) {
        g_autoptr(Analysis) analysis = analysis_of_scan(run);
        puts("\nScan Results\n");
        table_format.write(analysis, stdout);
    } else if (run) {
        print_heading(run, failure);
        print_case_table(run);
        print_checks(run);
        print_disturbances(run);
        print_arithmetic(run);
        print_imbalances(run);
        print_reasons(run);
        print_best_schedules(dataset, run);
        print_explanations(run);
    }
    if (failure) {
        g_autofree char *shown = text_printable(failure);
        printf("%sError: %s\n", run ? "\n" : "", shown);
    }
    fflush(stdout);
}
