#include "store/present/format.h"

static const Format *const formats[] = {
    &table_format, &json_format,       &csv_format,        &markdown_format,   &junit_format,
    &hosts_format, &prometheus_format, &nccl_tuner_format, &ompi_rules_format,
};

const Format *format_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_str_equal(name, formats[i]->name))
            return formats[i];
        names[i] = formats[i]->name;
    }
    text_set_unknown(error, "format", name, names);
    return NULL;
}
