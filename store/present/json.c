/* Follows schemas/ddlb-compare.schema.json. Cases are written one to a line. */
#include "store/formats/export/json_values.h"
#include "store/present/answer.h"
#include "store/present/digest.h"
#include "store/present/format.h"
#include "store/workload/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SCHEMA_VERSION 1

#define put json_object_set_new

/* Writes the object but for its closing brace, so that a long member can follow. */
static void open_object(FILE *stream, json_t *object, const char *indent)
{
    const char *key = NULL;
    json_t *value = NULL;
    fputc('{', stream);
    json_object_foreach(object, key, value) {
        fprintf(stream, "\n%s\"%s\": ", indent, key);
        write_json(stream, json_incref(value), 0);
        fputc(',', stream);
    }
    json_decref(object);
}

static void put_outcome(json_t *object, Outcome outcome)
{
    put(object, "passed", json_boolean(outcome_exit_status(outcome) == 0));
    put(object, "outcome", json_string(outcome_words[outcome]));
}

static json_t *skipped_to_json(const GPtrArray *selections)
{
    json_t *array = json_array();
    for (guint i = 0; i < selections->len; i++) {
        const GArray *skipped = ((const Selection *)selections->pdata[i])->dataset->skipped;
        for (guint j = 0; j < skipped->len; j++) {
            const SkippedInput *input = &g_array_index(skipped, SkippedInput, j);
            json_array_append_new(array, json_pack("{s:o, s:s}", "path", text_to_json(input->path),
                                                   "reason", input->why));
        }
    }
    return array;
}

static json_t *findings_to_json(const GPtrArray *findings)
{
    json_t *array = json_array();
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        json_array_append_new(array,
                              json_pack("{s:s, s:o}", "kind", finding_kind_names[finding->kind],
                                        "text", text_to_json(finding->text)));
    }
    return array;
}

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

static void write_cases(FILE *stream, const Comparison *comparison)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GHashTable) encoded = g_hash_table_new_full(NULL, NULL, NULL, free);
    CaseWriter writer = {line, encoded};
    for (guint i = 0; i < comparison->cases->len; i++)
        fprintf(stream, "%s\n      %s", i ? "," : "",
                case_to_line(&writer, comparison_case(comparison, i)));
}

static void write_comparison(FILE *stream, const Comparison *comparison, Gate gate)
{
    json_t *counts = json_object();
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        put(counts, verdict_names[verdict], json_integer((json_int_t)comparison->counts[verdict]));

    json_t *object = json_object();
    put(object, "baseline", text_to_json(comparison->baseline.name));
    put(object, "candidate", text_to_json(comparison->candidate.name));
    put(object, "within", text_to_json(comparison->within));
    put_outcome(object, comparison_outcome(comparison, gate));
    put(object, "headline", text_to_json(comparison->headline));
    put(object, "overall", interval_to_json(comparison->overall));
    put(object, "slow_hosts", slow_hosts_to_json(comparison->slow_hosts));
    put(object, "counts", counts);
    put(object, "unstable_count", json_integer((json_int_t)comparison->unstable_count));
    put(object, "provisional", json_boolean(comparison->provisional));
    put(object, "detectable_ratio", real_to_json(comparison->detectable));
    put(object, "proven_ratio", real_to_json(comparison->proven));
    put(object, "findings", findings_to_json(comparison->findings));
    put(object, "environment_changes",
        environment_changes_to_json(comparison->environment_changes));
    put(object, "baseline_runs", runs_to_json(comparison->baseline.runs));
    put(object, "candidate_runs", runs_to_json(comparison->candidate.runs));
    open_object(stream, object, "    ");

    fputs("\n    \"cases\": [", stream);
    write_cases(stream, comparison);
    fputs("\n    ]\n  }", stream);
}

static void add_answers(json_t *document, const Analysis *analysis)
{
    g_autoptr(GPtrArray) answers = answers_new(analysis);
    for (guint i = 0; i < answers->len; i++) {
        const Answer *answer = answers->pdata[i];
        json_t *object = json_object();
        put(object, "within", text_to_json(answer->within));
        put_outcome(object, answer->outcome);
        put(object, "headline", text_to_json(answer->headline));
        put(object, "findings", findings_to_json(answer->findings));
        answer->presenter->add_json(answer, object);
        if (!json_object_get(document, answer->presenter->name))
            put(document, answer->presenter->name, json_array());
        json_array_append_new(json_object_get(document, answer->presenter->name), object);
    }
}

static void write_document(const Analysis *analysis, FILE *stream)
{
    json_t *document = json_object();
    put(document, "schema_version", json_integer(SCHEMA_VERSION));
    put_outcome(document, analysis_outcome(analysis));
    put(document, "skipped_inputs", skipped_to_json(analysis->selections));
    put(document, "threshold_ratio", real_to_json(1 + analysis->threshold));
    add_answers(document, analysis);
    open_object(stream, document, "  ");

    fputs("\n  \"comparisons\": [", stream);
    for (guint i = 0; i < analysis->comparisons->len; i++) {
        fputs(i ? ", " : "", stream);
        write_comparison(stream, analysis->comparisons->pdata[i], analysis->gate);
    }
    fputs("]\n}\n", stream);
}

const Format json_format = {.name = "json", .write = write_document};
