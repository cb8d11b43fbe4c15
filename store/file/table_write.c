#include "store/file/table.h"

#include <math.h>

/* Cells are copied as they are in memory. */
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

typedef struct {
    const StoredTable *table;
    RowSource next;
    const void *data;
    size_t position_size;
    void *row;

    size_t row_count;
    size_t *widths; /* of each column in the file */
    size_t row_size;
} TableWriter;

static const char *text_cell(const void *row, const StoredColumn *column)
{
    const char *text = G_STRUCT_MEMBER(const char *, row, column->offset);
    return text ? text : "";
}

static bool measure_rows(TableWriter *writer, GError **error)
{
    const StoredTable *table = writer->table;
    for (size_t i = 0; i < table->column_count; i++)
        writer->widths[i] = table->columns[i].type == CELL_TEXT ? 1 : sizeof(int64_t);

    g_autofree void *position = g_malloc0(writer->position_size);
    for (; writer->next(writer->data, position, writer->row); writer->row_count++)
        for (size_t i = 0; i < table->column_count; i++)
            if (table->columns[i].type == CELL_TEXT)
                writer->widths[i] =
                    MAX(writer->widths[i], strlen(text_cell(writer->row, &table->columns[i])));

    for (size_t i = 0; i < table->column_count; i++) {
        if (writer->widths[i] > MAX_CELL_BYTES)
            return error_false(error, ERROR_INPUT, "a text in '%s' is longer than %d characters",
                               table->columns[i].name, MAX_TEXT_LENGTH);
        writer->row_size += writer->widths[i];
    }
    if (writer->row_count > table->max_rows)
        return error_false(error, ERROR_INPUT, "a store holds at most %zu %s", table->max_rows,
                           table->name);
    return true;
}

static bool insert_columns(const TableWriter *writer, Handle row_type)
{
    size_t offset = 0;
    for (size_t i = 0; i < writer->table->column_count; i++) {
        const StoredColumn *column = &writer->table->columns[i];
        g_auto(Handle) type = column->type == CELL_TEXT   ? hdf5_text_type(writer->widths[i])
                              : column->type == CELL_REAL ? H5Tcopy(H5T_IEEE_F64LE)
                                                          : H5Tcopy(H5T_STD_I64LE);
        if (H5Tinsert(row_type, column->name, offset, type) < 0)
            return false;
        offset += writer->widths[i];
    }
    return true;
}

static void pack_row(const TableWriter *writer, char *packed)
{
    for (size_t i = 0; i < writer->table->column_count; i++) {
        const StoredColumn *column = &writer->table->columns[i];
        const void *cell = G_STRUCT_MEMBER_P(writer->row, column->offset);
        if (column->type == CELL_TEXT)
            strncpy(packed, text_cell(writer->row, column), writer->widths[i]);
        else if (column->type == CELL_REAL && isnan(*(const double *)cell))
            memcpy(packed, &(double){-1}, sizeof(double));
        else
            memcpy(packed, cell, writer->widths[i]);
        packed += writer->widths[i];
    }
}

static bool write_rows(const TableWriter *writer, Handle file)
{
    g_auto(Handle) type = H5Tcreate(H5T_COMPOUND, writer->row_size);
    if (!insert_columns(writer, type))
        return false;
    size_t block_rows = table_block_rows(writer->row_size);
    g_auto(Handle) array =
        hdf5_array_create(file, writer->table->name, type, writer->row_count, block_rows);

    g_autofree char *block = g_malloc_n(block_rows, writer->row_size);
    g_autofree void *position = g_malloc0(writer->position_size);
    for (size_t start = 0; start < writer->row_count; start += block_rows) {
        size_t count = 0;
        for (; count < block_rows && writer->next(writer->data, position, writer->row); count++)
            pack_row(writer, block + count * writer->row_size);
        if (!hdf5_array_write(array, type, start, count, block))
            return false;
    }
    return hdf5_finish(&array);
}

bool table_write(Handle file, const StoredTable *table, RowSource next, const void *data,
                 size_t position_size, GError **error)
{
    g_autofree void *row = g_malloc0(table->struct_size);
    g_autofree size_t *widths = g_new0(size_t, table->column_count);
    TableWriter writer = {table, next, data, position_size, row, .widths = widths};
    return measure_rows(&writer, error) && (write_rows(&writer, file) || hdf5_write_failed(error));
}
