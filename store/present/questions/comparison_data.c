#include "store/present/questions/comparison_data.h"

#include "store/analysis/pricing.h"
#include "store/present/digest.h"
#include "store/workload/metrics.h"

#define put json_object_set_new

static void add_runs(Answer *answer, const char *name, const GPtrArray *runs)
{
    Sheet *sheet = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = name});
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = runs->pdata[i];
        sheet_add(sheet, false, cell_text("id", run->id), cell_text("name", run->name),
                  cell_text("cluster", run->cluster),
                  cell_take("started", instant_format(run->started)));
    }
}

static json_t *interval_to_json(RatioInterval change)
{
    return json_pack("{s:o, s:o, s:o}", "ratio", real_to_json(change.ratio), "ratio_low",
                     real_to_json(change.low), "ratio_high", real_to_json(change.high));
}

static void add_slow_hosts(Answer *answer, const GArray *hosts)
{
    Sheet *sheet = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "slow_hosts"});
    for (guint i = 0; i < hosts->len; i++) {
        const SlowHost *slow = &g_array_index(hosts, SlowHost, i);
        sheet_add(sheet, true, cell_text("hosts", slow->hosts), cell_text("cases", slow->part),
                  cell_ratio("ratio", slow->ratio), cell_flag("provisional", !slow->is_firm));
    }
}

static json_t *price_to_json(const Price *price)
{
    json_t *unpriced = json_array();
    for (guint i = 0; i < price->unpriced->len; i++) {
        const Message *message = message_at(price->unpriced, i);
        CaseKey key = case_key_blank();
        key.primitive = message->primitive;
        key.dtype = message->dtype;
        key.ranks = message->ranks;
        key.bytes = message->bytes;
        json_t *each = case_key_to_json(&key);
        put(each, "count", real_to_json(message->count));
        json_array_append_new(unpriced, each);
    }
    json_t *object = interval_to_json(price->change);
    put(object, "baseline_us", real_to_json(price->baseline_us));
    put(object, "candidate_us", real_to_json(price->candidate_us));
    put(object, "unpriced", unpriced);
    return object;
}

static void add_fields(Answer *answer, const Comparison *comparison)
{
    json_t *counts = json_object();
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        put(counts, verdict_names[verdict], json_integer((json_int_t)comparison->counts[verdict]));

    json_t *object = answer->fields;
    put(object, "baseline", text_to_json(comparison->baseline.name));
    put(object, "candidate", text_to_json(comparison->candidate.name));
    put(object, "overall", interval_to_json(comparison->overall));
    if (comparison->price)
        put(object, "workload", price_to_json(comparison->price));
    put(object, "counts", counts);
    put(object, "unstable_count", json_integer((json_int_t)comparison->unstable_count));
    put(object, "provisional", json_boolean(comparison->provisional));
    put(object, "detectable_ratio", real_to_json(comparison->detectable));
    put(object, "proven_ratio", real_to_json(comparison->proven));
    put(object, "environment_changes",
        environment_changes_to_json(comparison->environment_changes));
    add_slow_hosts(answer, comparison->slow_hosts);
    add_runs(answer, "baseline_runs", comparison->baseline.runs);
    add_runs(answer, "candidate_runs", comparison->candidate.runs);
}

static void put_case(Sheet *sheet, const CaseResult *result)
{
    json_t *ranks = json_array();
    for (guint i = 0; result->slow_ranks && i < result->slow_ranks->len; i++)
        json_array_append_new(ranks, json_integer(g_array_index(result->slow_ranks, int64_t, i)));
    Bandwidth before = metric_bandwidth(&result->key, result->baseline.time_us);
    Bandwidth after = metric_bandwidth(&result->key, result->candidate.time_us);
    sheet_put(
        sheet, cell_key(&result->key), cell_text("verdict", verdict_names[result->verdict]),
        cell_text("reason", result->reason),
        cell_text("statistic", result->uses_means ? "mean" : "median"),
        cell_time("baseline_us", result->baseline.time_us),
        cell_time("candidate_us", result->candidate.time_us),
        cell_count("baseline_launches", result->baseline.used),
        cell_count("candidate_launches", result->candidate.used),
        cell_ratio("ratio", result->ratio), cell_ratio("ratio_low", result->ratio_low),
        cell_ratio("ratio_high", result->ratio_high), cell_real("p_slower", result->p_slower),
        cell_ratio("detectable_ratio", result->detectable),
        cell_flag("provisional", result->provisional), cell_flag("unstable", result->unstable),
        cell_text("instability", instability_describe(result)), cell_json("slow_ranks", ranks),
        cell_flag("disturbed", result->disturbed), cell_flag("rerun", result->rerun),
        cell_real("baseline_bandwidth", before.value),
        cell_real("candidate_bandwidth", after.value), cell_text("bandwidth_unit", after.unit));
}

/* A row of CSV stands alone, so it repeats what JSON says once. */
void comparison_add_data(Answer *answer)
{
    const Comparison *comparison = answer->result;
    bool is_csv = answer->reader == FOR_CSV;
    if (answer->reader == FOR_JSON)
        add_fields(answer, comparison);
    Sheet *sheet = answer_add_sheet(answer, FOR_JSON | FOR_CSV, (Sheet){.name = "cases"});
    for (guint i = 0; sheet && i < comparison->cases->len; i++) {
        if (is_csv)
            sheet_put(sheet, cell_text("baseline", comparison->baseline.name),
                      cell_text("candidate", comparison->candidate.name),
                      cell_text("within", comparison->within));
        put_case(sheet, comparison_case(comparison, i));
        if (is_csv)
            sheet_put(sheet, cell_ratio("overall_ratio", comparison->overall.ratio),
                      cell_ratio("overall_ratio_low", comparison->overall.low),
                      cell_ratio("overall_ratio_high", comparison->overall.high));
        sheet_end_row(sheet, false);
    }
}
