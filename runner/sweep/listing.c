/* --list: every table of the catalog, for people. */
#include "runner/measure/recipe.h"
#include "runner/sweep/catalog.h"
#include "runner/sweep/python_spelling.h"
#include "runner/sweep/spelling.h"
#include "store/base/text_table.h"

static TextTable *two_columns(const char *first, const char *second)
{
    TextTable *table = text_table_new();
    text_table_column(table, first, ALIGN_LEFT);
    text_table_column(table, second, ALIGN_LEFT);
    return table;
}

static void add_row(TextTable *table, const char *name, const char *text)
{
    text_table_cell(table, "%s", name);
    text_table_cell(table, "%s", text);
}

static TextTable *list_primitives(void)
{
    TextTable *table = two_columns("--primitive", "Work on each of d ranks");
    for (const Primitive *const *primitive = primitives; *primitive; primitive++)
        add_row(table, (*primitive)->name, (*primitive)->summary);
    return table;
}

static TextTable *list_types(void)
{
    TextTable *table = two_columns("--dtype", "");
    for (const Dtype *dtype = dtypes; dtype->name; dtype++)
        add_row(table, dtype->name, dtype->summary);
    return table;
}

static TextTable *list_schedules(void)
{
    TextTable *table = two_columns("--impl", "What it runs");
    for (const Schedule *const *schedule = schedules; *schedule; schedule++) {
        add_row(table, (*schedule)->name, (*schedule)->summary);
        g_autoptr(GString) options = g_string_new((*schedule)->transfers ? ", backend" : "");
        for (OptionId option = 0; option < OPTION_COUNT; option++)
            if ((*schedule)->takes[option])
                g_string_append_printf(options, ", %s", option_name(option));
        text_table_take(table, NULL);
        text_table_cell(table, "  options:%s", options->str + 1);
    }
    add_row(table, "all", "every schedule on every available back end, with s at 2, 4 and 8");
    return table;
}

static TextTable *list_aliases(void)
{
    TextTable *table = two_columns("DDLB's name", "Selects");
    for (const Alias *alias = aliases; alias->name; alias++)
        add_row(table, alias->name, alias->meaning);
    return table;
}

static TextTable *list_python(void)
{
    TextTable *table = two_columns("In Python", "Times");
    for (const Framework *framework = frameworks; framework->name; framework++) {
        g_autofree char *apis = g_strjoinv(", ", (char **)framework->apis);
        text_table_cell(table, "%s", framework->name);
        text_table_cell(table, "%s, with api=%s", framework->summary, apis);
    }
    add_row(table, "py/NAME", "your own NAME.py, given by --adapter");
    add_row(table, "ddlb/NAME", "an installed DDLB's own class, with DDLB's options");
    return table;
}

static TextTable *list_options(void)
{
    TextTable *table = two_columns("Option", "Meaning and values");
    for (OptionId option = OPTION_BACKEND + 1; option < OPTION_COUNT; option++) {
        add_row(table, option_name(option), option_summary(option));
        g_autofree char *choices = option_choices(option);
        text_table_take(table, NULL);
        text_table_cell(table, "  %s", choices);
    }
    return table;
}

static TextTable *list_backends(void)
{
    TextTable *table = two_columns("backend=", "What moves the data");
    for (const Backend *backend = backends; backend->name; backend++) {
        text_table_cell(table, "%s", backend->name);
        text_table_cell(table, "%s%s", backend->summary,
                        backend->transport ? "" : " (not in this build)");
    }
    return table;
}

void catalog_print(FILE *stream)
{
    TextTable *(*const lists[])(void) = {list_primitives, list_types,  list_schedules,
                                         list_aliases,    list_python, list_options,
                                         list_backends};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(TextTable) table = lists[i]();
        if (i > 0)
            fputc('\n', stream);
        text_table_print(table, stream, 0);
    }
}
