#include "store/formats/export/exposition.h"

#include "store/base/text.h"

#include <math.h>

struct Exposition {
    GPtrArray *gauges;
    GPtrArray *series; /* for each gauge, a GTree from labels to a value */
};

Exposition *exposition_new(void)
{
    Exposition *exposition = g_new(Exposition, 1);
    *exposition = (Exposition){g_ptr_array_new(),
                               g_ptr_array_new_with_free_func((GDestroyNotify)g_tree_unref)};
    return exposition;
}

static int compare_labels(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    int order = text_compare(a, b);
    return order ? order : strcmp(a, b);
}

static char *labels_format(const char *const *labels)
{
    GString *text = g_string_new(NULL);
    for (; labels[0]; labels += 2) {
        if (!*labels[1])
            continue;
        g_autofree char *printable = text_printable(labels[1]);
        g_autoptr(GString) value = g_string_new(printable);
        g_string_replace(value, "\\", "\\\\", 0);
        g_string_replace(value, "\"", "\\\"", 0);
        g_string_append_printf(text, "%c%s=\"%s\"", text->len ? ',' : '{', labels[0], value->str);
    }
    return g_string_free(g_string_append(text, text->len ? "}" : ""), FALSE);
}

void exposition_add(Exposition *exposition, const Gauge *gauge, const char *const *labels,
                    double value)
{
    guint index = exposition->gauges->len;
    if (!g_ptr_array_find(exposition->gauges, gauge, &index)) {
        g_ptr_array_add(exposition->gauges, (gpointer)gauge);
        g_ptr_array_add(exposition->series, g_tree_new_full(compare_labels, NULL, g_free, g_free));
    }
    g_autofree char *key = labels_format(labels);
    if (isfinite(value))
        g_tree_insert(exposition->series->pdata[index], g_steal_pointer(&key),
                      g_memdup2(&value, sizeof value));
    else
        g_tree_remove(exposition->series->pdata[index], key);
}

void exposition_write(Exposition *exposition, FILE *stream)
{
    for (guint i = 0; i < exposition->gauges->len; i++) {
        const Gauge *gauge = exposition->gauges->pdata[i];
        GTreeNode *node = g_tree_node_first(exposition->series->pdata[i]);
        if (node)
            fprintf(stream, "# HELP ddlb_%s %s.\n# TYPE ddlb_%s gauge\n", gauge->name, gauge->help,
                    gauge->name);
        for (; node; node = g_tree_node_next(node)) {
            char number[G_ASCII_DTOSTR_BUF_SIZE];
            g_ascii_formatd(number, sizeof number, "%.12g", *(double *)g_tree_node_value(node));
            fprintf(stream, "ddlb_%s%s %s\n", gauge->name, (const char *)g_tree_node_key(node),
                    number);
        }
    }
    g_ptr_array_unref(exposition->gauges);
    g_ptr_array_unref(exposition->series);
    g_free(exposition);
}
