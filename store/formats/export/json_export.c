/* JSON, as schemas/export.schema.json describes it. It is written one fact or measurement at a
 * time, each on a line of its own, so memory does not grow with the document. */
#include "store/formats/export/columns.h"
#include "store/formats/export/exporter.h"
#include "store/formats/export/json_values.h"

#define SCHEMA_VERSION 1

static void start_item(FILE *stream, size_t index)
{
    fputs(index ? ",\n" : "\n", stream);
}

/* Leaves the object open, for the lists that follow. */
static void write_run_fields(FILE *stream, const Run *run)
{
    json_t *labels = json_object();
    for (guint i = 0; i < run->labels->len; i++) {
        const Label *label = &g_array_index(run->labels, Label, i);
        json_object_set_new(labels, label->key, text_to_json(label->value));
    }
    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        {"id", text_to_json(run->id)},
        {"name", text_to_json(run->name)},
        {"origin", text_to_json(run->origin)},
        {"state", text_to_json(run->state)},
        {"started", instant_to_json(run->started)},
        {"cluster", text_to_json(run->cluster)},
        {"labels", labels},
        {"revision", integer_to_json(run->revision)},
        {"rounds", integer_to_json(run->rounds)},
        {"continuations", integer_to_json(run->continuations)},
        {"shared_gpu", json_boolean(run->shared_gpu)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        fprintf(stream, "%s\"%s\": ", i ? ", " : "{", fields[i].name);
        write_json(stream, fields[i].value, 0);
    }
}

static json_t *fact_to_json(const Fact *fact)
{
    json_t *object = json_object();
    json_object_set_new(object, "kind", text_to_json(fact->kind));
    json_object_set_new(object, "name", text_to_json(fact->name));
    json_object_set_new(object, "text", text_to_json(fact->text));
    json_object_set_new(object, "continuation", integer_to_json(fact->continuation));
    json_object_set_new(object, "host", text_to_json(fact->host));
    json_object_set_new(object, "rank", integer_to_json(fact->rank));
    json_object_set_new(object, "case",
                        fact->run_case ? case_key_to_json(&fact->run_case->key) : json_null());
    json_object_set_new(object, "round", integer_to_json(fact->round));
    return object;
}

static void write_facts(FILE *stream, const Excerpt *excerpt)
{
    g_autoptr(GHashTable) selected = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < excerpt->cases->len; i++)
        g_hash_table_add(selected, excerpt->cases->pdata[i]);
    size_t count = 0;
    for (guint i = 0; i < excerpt->run->facts->len; i++) {
        const Fact *fact = excerpt->run->facts->pdata[i];
        if (fact->run_case && !g_hash_table_contains(selected, fact->run_case))
            continue;
        start_item(stream, count++);
        write_json(stream, fact_to_json(fact), 0);
    }
}

static void write_pending_cases(FILE *stream, const Excerpt *excerpt)
{
    size_t count = 0;
    for (guint i = 0; i < excerpt->cases->len; i++) {
        const RunCase *run_case = excerpt->cases->pdata[i];
        if (run_case->measurements->len > 0)
            continue;
        start_item(stream, count++);
        write_json(stream, case_key_to_json(&run_case->key), 0);
    }
}

static json_t *measurement_to_json(const ExtractCursor *visit)
{
    const Measurement *measurement = visit->measurement;
    json_t *object = case_key_to_json(visit->key);
    json_object_set_new(object, "round", integer_to_json(measurement->round));
    json_object_set_new(object, "continuation", integer_to_json(measurement->continuation));
    json_object_set_new(object, "status", text_to_json(measurement->status));
    json_object_set_new(object, "reason", text_to_json(measurement->reason));
    json_object_set_new(object, "statistic", text_to_json(measurement->statistic));
    json_object_set_new(object, "rank_statistic", text_to_json(measurement->rank_statistic));
    json_object_set_new(object, "iterations", integer_to_json(measurement->iterations));
    Summary summary = measurement->summary;
    for (size_t i = 0; i < SUMMARY_COLUMN_COUNT; i++)
        json_object_set_new(object, summary_columns[i], real_to_json(*summary_field(&summary, i)));
    Metrics metrics = metrics_of(visit);
    for (size_t i = 0; i < METRIC_COLUMN_COUNT; i++)
        json_object_set_new(object, metric_columns[i], real_to_json(metrics.values[i]));
    return object;
}

/* A list of iterations, each a list over ranks, or one number if the ranks were combined. */
static json_t *samples_to_json(const Measurement *measurement, GError **error)
{
    if (!measurement_has_samples(measurement))
        return json_null();
    g_autofree int64_t *samples = measurement_read_samples(measurement, error);
    if (!samples)
        return NULL;
    json_t *iterations = json_array();
    const int64_t *next = samples;
    for (int64_t i = 0; i < measurement->iterations; i++) {
        json_t *times = measurement->sample_ranks ? json_array() : json_integer(*next++);
        for (int64_t rank = 0; rank < measurement->sample_ranks; rank++)
            json_array_append_new(times, json_integer(*next++));
        json_array_append_new(iterations, times);
    }
    return iterations;
}

static bool write_measurements(FILE *stream, const Extract *extract, Excerpt excerpt, bool raw,
                               GError **error)
{
    const Extract one_run = {&excerpt, .count = 1};
    size_t count = 0;
    for (ExtractCursor at = {0}; !ferror(stream) && extract_next(&one_run, &at);) {
        json_t *samples = raw ? samples_to_json(at.measurement, error) : NULL;
        if (raw && !samples)
            return false;
        json_t *object = measurement_to_json(&at);
        int standing = extract_standing(extract, at.run_case);
        json_object_set_new(object, "best", standing ? json_boolean(standing == 2) : json_null());
        if (raw)
            json_object_set_new(object, "times_ns", samples);
        start_item(stream, count++);
        write_json(stream, object, 0);
    }
    return true;
}

static bool write_document(const Extract *extract, bool raw, FILE *stream, GError **error)
{
    fprintf(stream, "{\"schema_version\": %d, \"runs\": [", SCHEMA_VERSION);
    for (size_t i = 0; i < extract->count; i++) {
        const Excerpt *excerpt = &extract->excerpts[i];
        start_item(stream, i);
        write_run_fields(stream, excerpt->run);
        fputs(",\n\"facts\": [", stream);
        write_facts(stream, excerpt);
        fputs("],\n\"pending_cases\": [", stream);
        write_pending_cases(stream, excerpt);
        fputs("],\n\"measurements\": [", stream);
        if (!write_measurements(stream, extract, *excerpt, raw, error))
            return false;
        fputs("]}", stream);
    }
    fputs("]}\n", stream);
    return true;
}

static bool write_summaries(const Extract *extract, FILE *stream, GError **error)
{
    return write_document(extract, false, stream, error);
}

static bool write_with_samples(const Extract *extract, FILE *stream, GError **error)
{
    return write_document(extract, true, stream, error);
}

const Exporter json_exporter = {.name = "json", .shows_best = true, .write = write_summaries};
const Exporter raw_json_exporter = {
    .name = "json", .shows_best = true, .raw = true, .write = write_with_samples};
