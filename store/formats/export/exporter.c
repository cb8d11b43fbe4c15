#include "store/formats/export/exporter.h"

static const Exporter *const exporters[] = {
    &csv_exporter,      &raw_csv_exporter,  &json_exporter,
    &raw_json_exporter, &ddlb_csv_exporter, &prometheus_exporter,
};

const Exporter *exporter_find(const char *name, bool raw, GError **error)
{
    const char *names[G_N_ELEMENTS(exporters) + 1] = {NULL};
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++) {
        if (exporters[i]->raw != raw)
            continue;
        if (g_ascii_strcasecmp(exporters[i]->name, name) == 0)
            return exporters[i];
        names[count++] = exporters[i]->name;
    }
    text_set_unknown(error, raw ? "--format for --raw" : "--format", name, names);
    return NULL;
}

bool export_run(const Exporter *exporter, const Run *run, FILE *stream, GError **error)
{
    Excerpt whole = {run, run->cases};
    return exporter->write(&(Extract){&whole, .count = 1}, stream, error);
}
