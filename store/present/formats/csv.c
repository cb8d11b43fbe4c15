/* The answers' rows. A file has one set of columns, so each question fills its own of them. */
#include "store/present/answer.h"
#include "store/present/format.h"

#define SKIPPED_HEADING "skipped_inputs"

static GPtrArray *headings_of(const Presenter *presenter)
{
    GPtrArray *headings = g_ptr_array_new();
    for (const char *const *heading = presenter->csv_headings; *heading; heading++) {
        bool is_key = g_str_equal(*heading, CSV_KEY);
        for (size_t i = 0; i < (is_key ? KEY_PART_COUNT : 1); i++)
            g_ptr_array_add(headings, (gpointer)intern(is_key ? key_parts[i].name : *heading));
    }
    g_ptr_array_add(headings, (gpointer)intern(SKIPPED_HEADING));
    return headings;
}

/* Gives the number of other columns before each of the presenter's, and adds those that lack. */
static guint *place_columns(GPtrArray *columns, const Presenter *presenter)
{
    g_autoptr(GPtrArray) own = headings_of(presenter);
    guint *gaps = g_new0(guint, own->len);
    for (guint i = 0, next = 0; i < own->len; i++, next++) {
        guint place = next;
        while (place < columns->len && columns->pdata[place] != own->pdata[i])
            place++;
        if (place == columns->len)
            g_ptr_array_insert(columns, (gint)next, own->pdata[i]);
        else
            gaps[i] = place - next;
        next += gaps[i];
    }
    return gaps;
}

static void write_csv(const Analysis *analysis, FILE *stream)
{
    CsvWriter writer = {.stream = stream};
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(SkippedInput));
    for (guint i = 0; i < analysis->selections->len; i++) {
        const GArray *own = ((const Selection *)analysis->selections->pdata[i])->dataset->skipped;
        g_array_append_vals(all, own->data, own->len);
    }
    g_autofree char *skipped = skipped_describe(all);
    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_CSV);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < answers->len; i++)
        g_free(place_columns(columns, ((const Answer *)answers->pdata[i])->presenter));
    for (guint i = 0; i < columns->len; i++)
        csv_write_text(&writer, columns->pdata[i]);
    csv_end_row(&writer);

    const char *const trailer[] = {skipped ? skipped : "", NULL};
    writer.trailer = trailer;
    for (guint i = 0; i < answers->len; i++) {
        const Answer *answer = answers->pdata[i];
        g_autofree guint *gaps = place_columns(columns, answer->presenter);
        writer.gaps = gaps;
        answer->presenter->write_rows(answer, &writer);
    }
}

const Format csv_format = {.name = "csv", .write = write_csv};
