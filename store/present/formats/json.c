/* Follows schemas/ddlb-compare.schema.json. Cases are written one to a line. */
#include "store/formats/export/json_values.h"
#include "store/present/answer.h"
#include "store/present/format.h"

#define SCHEMA_VERSION 1

#define put json_object_set_new

/* Writes the object but for its closing brace, so that a long member can follow. */
static void open_object(FILE *stream, json_t *object, const char *indent)
{
    const char *key = NULL;
    json_t *value = NULL;
    char separator = '{';
    json_object_foreach(object, key, value) {
        fprintf(stream, "%c\n%s\"%s\": ", separator, indent, key);
        write_json(stream, json_incref(value), 0);
        separator = ',';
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

static void write_answer(FILE *stream, const Answer *answer)
{
    json_t *object = json_object();
    put(object, "within", text_to_json(answer->within));
    put_outcome(object, answer->outcome);
    put(object, "headline", text_to_json(answer->headline));
    put(object, "findings", findings_to_json(answer->findings));
    if (answer->presenter->add_json)
        answer->presenter->add_json(answer, object);
    open_object(stream, object, "    ");
    if (answer->presenter->write_json_cases) {
        fputs(",\n    \"cases\": [", stream);
        answer->presenter->write_json_cases(answer, stream);
        fputs("\n    ]", stream);
    }
    fputs("\n  }", stream);
}

static void write_document(const Analysis *analysis, FILE *stream)
{
    json_t *document = json_object();
    put(document, "schema_version", json_integer(SCHEMA_VERSION));
    put_outcome(document, analysis_outcome(analysis));
    put(document, "skipped_inputs", skipped_to_json(analysis->selections));
    put(document, "threshold_ratio", real_to_json(1 + analysis->threshold));
    open_object(stream, document, "  ");

    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_JSON);
    for (guint i = answers->len; i-- > 0;) {
        const Answer *answer = answers->pdata[i];
        if (!answer->presenter->items_to_json)
            continue;
        fprintf(stream, ",\n  \"%s\": ", answer->presenter->name);
        write_json(stream, answer->presenter->items_to_json(answer), 0);
        fprintf(stream, ",\n  \"%s_answer\": ", answer->presenter->name);
        write_answer(stream, answer);
        g_ptr_array_remove_index(answers, i);
    }

    /* The schema requires the first array even when it is empty. */
    const Presenter *open = &comparison_presenter;
    fprintf(stream, ",\n  \"%s\": [", open->name);
    for (guint i = 0; i < answers->len; i++) {
        const Answer *answer = answers->pdata[i];
        if (answer->presenter != open)
            fprintf(stream, "],\n  \"%s\": [", answer->presenter->name);
        else if (i)
            fputs(", ", stream);
        open = answer->presenter;
        write_answer(stream, answer);
    }
    fputs("]\n}\n", stream);
}

const Format json_format = {.name = "json", .write = write_document};
