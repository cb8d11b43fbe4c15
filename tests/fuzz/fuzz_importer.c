/* Imports what IMPORTER bids on. Whatever it accepts must survive raw export and import unchanged,
 * and merge with that copy of itself. */
#include "store/formats/export/exporter.h"
#include "store/formats/import/importer.h"
#include "store/model/merge.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static Dataset *import(const void *data, size_t size, InputHints hints, GError **error)
{
    g_autoptr(Stream) stream = stream_open(file_holding(data, size), "input", error);
    if (!stream)
        return NULL;
    Dataset *dataset = import_stream(stream, "input", &hints, NULL, error);
    if (dataset)
        dataset_sort(dataset);
    return dataset;
}

static char *export(const Dataset *dataset, const Exporter *exporter)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Filter) everything = filter_parse((const char *[]){NULL}, &error);
    g_autoptr(Extract) extract = extract_new(dataset, everything, &error);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream || !exporter->write(extract, stream, &error) || fclose(stream) != 0)
        g_error("cannot export");
    return text;
}

static void check_round_trip(Dataset *dataset)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *raw = export(dataset, &raw_csv_exporter);
    g_autofree char *summary = export(dataset, &csv_exporter);
    Dataset *copy =
        import(raw, strlen(raw), (InputHints){NULL, NO_VALUE, NO_VALUE, NULL, 0, false}, &error);
    g_assert_no_error(error);
    g_autofree char *raw_again = export(copy, &raw_csv_exporter);
    g_assert_cmpstr(raw, ==, raw_again);

    dataset_merge(dataset, copy, &error);
    g_assert_no_error(error);
    g_autofree char *merged = export(dataset, &csv_exporter);
    g_assert_cmpstr(summary, ==, merged);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    g_autofree char *head = g_utf8_make_valid(size ? (const char *)data : "", (gssize)size);
    bool packed = size > 2 && data[0] == 0x1F && data[1] == 0x8B;
    if (!packed && IMPORTER.bid(head) == BID_NONE)
        return false;

    const InputHints hints[] = {{NULL, NO_VALUE, NO_VALUE, NULL, 0, false},
                                {"all_gather", 4, NO_VALUE, NULL, 0, false},
                                {"tp_rowwise", 4, NO_VALUE, NULL, 0, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Dataset) dataset = import(data, size, hints[i], &error);
        g_assert((dataset == NULL) == (error != NULL));
        if (dataset) {
            check_round_trip(dataset);
            return true;
        }
        if (!strstr(error->message, " --"))
            break;
    }
    return false;
}
