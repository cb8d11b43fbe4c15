/* A comparison for scripts: the members of its JSON, and a row of CSV for each case. */
#include "store/present/questions/comparison_data.h"

#include "store/analysis/pricing.h"
#include "store/present/digest.h"
#include "store/workload/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define put json_object_set_new

static json_t *runs_to_json(const GPtrArray *runs)
{
    json_t *array = json_array();
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = runs->pdata[i];
        json_array_append_new(array, json_pack("{s:o, s:o, s:o, s:o}", "id", text_to_json(run->id),
                                               "name", text_to_json(run->name), "cluster",
                                               text_to_json(run->cluster), "started",
                                               instant_to_json(run->started)));
    }
    return array;
}

static json_t *interval_to_json(RatioInterval change)
{
    return json_pack("{s:o, s:o, s:o}", "ratio", real_to_json(change.ratio), "ratio_low",
                     real_to_json(change.low), "ratio_high", real_to_json(change.high));
}

static json_t *slow_hosts_to_json(const GArray *hosts)
{
    json_t *array = json_array();
    for (guint i = 0; i < hosts->len; i++) {
        const SlowHost *slow = &g_array_index(hosts, SlowHost, i);
        json_array_append_new(array,
                              json_pack("{s:o, s:o, s:o, s:b}", "hosts", text_to_json(slow->hosts),
                                        "cases", text_to_json(slow->part), "ratio",
                                        real_to_json(slow->ratio), "provisional", !slow->is_firm));
    }
    return array;
}

/* Building an object for every case would take longer than the whole analysis. So a case is written
 * member by member, and each interned text is encoded once. */
typedef struct {
    GString *line;
    GHashTable *encoded;
} CaseWriter;

static void add_member(CaseWriter *writer, const char *name, const char *value)
{
    g_string_append(writer->line, writer->line->len ? ", \"" : "{\"");
    g_string_append(g_string_append(g_string_append(writer->line, name), "\": "), value);
}

static void add_text(CaseWriter *writer, const char *name, const char *text)
{
    char *encoded = g_hash_table_lookup(writer->encoded, text);
    if (!encoded) {
        json_t *value = text_to_json(text);
        encoded = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        json_decref(value);
        g_hash_table_insert(writer->encoded, (gpointer)text, encoded);
    }
    add_member(writer, name, encoded);
}

static void add_integer(CaseWriter *writer, const char *name, int64_t number)
{
    char digits[sizeof "-9223372036854775808"] = "null";
    if (number != NO_VALUE)
        g_snprintf(digits, sizeof digits, "%" PRId64, number);
    add_member(writer, name, digits);
}

static void add_real(CaseWriter *writer, const char *name, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    add_member(writer, name,
               isfinite(number) ? g_ascii_dtostr(digits, sizeof digits, number) : "null");
}

static const char *case_to_line(CaseWriter *writer, const CaseResult *result)
{
    g_string_truncate(writer->line, 0);
    for (const KeyPart *part = key_parts; part < key_parts + KEY_PART_COUNT; part++)
        if (part->is_number)
            add_integer(writer, part->name, key_part_number(part, &result->key));
        else
            add_text(writer, part->name, key_part_text(part, &result->key));
    add_text(writer, "verdict", verdict_names[result->verdict]);
    add_text(writer, "reason", result->reason);
    add_text(writer, "statistic", result->uses_means ? "mean" : "median");
    add_real(writer, "baseline_us", result->baseline.time_us);
    add_real(writer, "candidate_us", result->candidate.time_us);
    Bandwidth bandwidth = metric_bandwidth(&result->key, result->candidate.time_us);
    add_real(writer, "baseline_bandwidth",
             metric_bandwidth(&result->key, result->baseline.time_us).value);
    add_real(writer, "candidate_bandwidth", bandwidth.value);
    add_text(writer, "bandwidth_unit", bandwidth.unit);
    add_integer(writer, "baseline_launches", (int64_t)result->baseline.used);
    add_integer(writer, "candidate_launches", (int64_t)result->candidate.used);
    add_real(writer, "ratio", result->ratio);
    add_real(writer, "ratio_low", result->ratio_low);
    add_real(writer, "ratio_high", result->ratio_high);
    add_real(writer, "p_slower", result->p_slower);
    add_real(writer, "detectable_ratio", result->detectable);
    add_member(writer, "provisional", result->provisional ? "true" : "false");
    add_member(writer, "disturbed", result->disturbed ? "true" : "false");
    add_member(writer, "rerun", result->rerun ? "true" : "false");
    add_member(writer, "unstable", result->unstable ? "true" : "false");
    add_text(writer, "instability", instability_describe(result));
    add_member(writer, "slow_ranks", "[");
    for (guint i = 0; result->slow_ranks && i < result->slow_ranks->len; i++)
        g_string_append_printf(writer->line, "%s%" PRId64, i ? ", " : "",
                               g_array_index(result->slow_ranks, int64_t, i));
    return g_string_append(writer->line, "]}")->str;
}

void comparison_write_json_cases(const Answer *answer, FILE *stream)
{
    const Comparison *comparison = answer->result;
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GHashTable) encoded = g_hash_table_new_full(NULL, NULL, NULL, free);
    CaseWriter writer = {line, encoded};
    for (guint i = 0; i < comparison->cases->len; i++)
        fprintf(stream, "%s\n      %s", i ? "," : "",
                case_to_line(&writer, comparison_case(comparison, i)));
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

void comparison_add_json(const Answer *answer, json_t *object)
{
    const Comparison *comparison = answer->result;
    json_t *counts = json_object();
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        put(counts, verdict_names[verdict], json_integer((json_int_t)comparison->counts[verdict]));

    put(object, "baseline", text_to_json(comparison->baseline.name));
    put(object, "candidate", text_to_json(comparison->candidate.name));
    put(object, "overall", interval_to_json(comparison->overall));
    if (comparison->price)
        put(object, "workload", price_to_json(comparison->price));
    put(object, "slow_hosts", slow_hosts_to_json(comparison->slow_hosts));
    put(object, "counts", counts);
    put(object, "unstable_count", json_integer((json_int_t)comparison->unstable_count));
    put(object, "provisional", json_boolean(comparison->provisional));
    put(object, "detectable_ratio", real_to_json(comparison->detectable));
    put(object, "proven_ratio", real_to_json(comparison->proven));
    put(object, "environment_changes",
        environment_changes_to_json(comparison->environment_changes));
    put(object, "baseline_runs", runs_to_json(comparison->baseline.runs));
    put(object, "candidate_runs", runs_to_json(comparison->candidate.runs));
}

static void write_case(CsvWriter *writer, const Comparison *comparison, const CaseResult *result)
{
    csv_write_text(writer, comparison->baseline.name);
    csv_write_text(writer, comparison->candidate.name);
    csv_write_text(writer, comparison->within);
    csv_write_key(writer, &result->key);
    csv_write_text(writer, verdict_names[result->verdict]);
    csv_write_text(writer, result->reason);
    csv_write_text(writer, result->uses_means ? "mean" : "median");
    csv_write_real(writer, result->baseline.time_us);
    csv_write_real(writer, result->candidate.time_us);
    csv_write_integer(writer, (int64_t)result->baseline.used);
    csv_write_integer(writer, (int64_t)result->candidate.used);
    csv_write_real(writer, result->ratio);
    csv_write_real(writer, result->ratio_low);
    csv_write_real(writer, result->ratio_high);
    csv_write_real(writer, result->p_slower);
    csv_write_real(writer, result->detectable);
    csv_write_boolean(writer, result->provisional);
    csv_write_boolean(writer, result->unstable);
    csv_write_text(writer, instability_describe(result));

    g_autoptr(GString) ranks = g_string_new(NULL);
    for (guint i = 0; result->slow_ranks && i < result->slow_ranks->len; i++)
        g_string_append_printf(ranks, "%s%" PRId64, i ? " " : "",
                               g_array_index(result->slow_ranks, int64_t, i));
    csv_write_text(writer, ranks->len ? ranks->str : NULL);
    csv_write_boolean(writer, result->disturbed);
    csv_write_boolean(writer, result->rerun);
    Bandwidth bandwidth = metric_bandwidth(&result->key, result->candidate.time_us);
    csv_write_real(writer, metric_bandwidth(&result->key, result->baseline.time_us).value);
    csv_write_real(writer, bandwidth.value);
    csv_write_text(writer, bandwidth.unit);
    csv_write_real(writer, comparison->overall.ratio);
    csv_write_real(writer, comparison->overall.low);
    csv_write_real(writer, comparison->overall.high);
    csv_end_row(writer);
}

void comparison_write_rows(const Answer *answer, CsvWriter *writer)
{
    const Comparison *comparison = answer->result;
    for (guint i = 0; i < comparison->cases->len; i++)
        write_case(writer, comparison, comparison_case(comparison, i));
}

const char *const comparison_csv_headings[] = {"baseline",
                                               "candidate",
                                               "within",
                                               CSV_KEY,
                                               "verdict",
                                               "reason",
                                               "statistic",
                                               "baseline_us",
                                               "candidate_us",
                                               "baseline_launches",
                                               "candidate_launches",
                                               "ratio",
                                               "ratio_low",
                                               "ratio_high",
                                               "p_slower",
                                               "detectable_ratio",
                                               "provisional",
                                               "unstable",
                                               "instability",
                                               "slow_ranks",
                                               "disturbed",
                                               "rerun",
                                               "baseline_bandwidth",
                                               "candidate_bandwidth",
                                               "bandwidth_unit",
                                               "overall_ratio",
                                               "overall_ratio_low",
                                               "overall_ratio_high",
                                               NULL};
