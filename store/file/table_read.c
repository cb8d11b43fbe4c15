#include "store/file/table.h"

#include <math.h>

/* Where a column is in the file's rows. */
typedef struct {
    size_t offset;
    size_t width;
    const char *last_text; /* neighbouring rows mostly repeat it, which saves interning */
} Field;

static bool find_field(Handle row_type, const StoredColumn *column, Field *field)
{
    int index = H5Tget_member_index(row_type, column->name);
    if (index < 0)
        return false;
    g_auto(Handle) type = H5Tget_member_type(row_type, (unsigned)index);
    *field = (Field){H5Tget_member_offset(row_type, (unsigned)index), H5Tget_size(type), NULL};
    size_t row_size = H5Tget_size(row_type);
    if (field->width > row_size || field->offset > row_size - field->width)
        return false;
    if (column->type == CELL_TEXT)
        return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
               field->width <= MAX_CELL_BYTES;
    return H5Tequal(type, column->type == CELL_REAL ? H5T_IEEE_F64LE : H5T_STD_I64LE) > 0;
}

static const char *unpack_text(Field *field, const char *packed)
{
    size_t length = strnlen(packed, field->width);
    if (length == 0)
        return NULL;
    const char *last = field->last_text;
    if (!last || strncmp(last, packed, length) != 0 || last[length]) {
        g_autofree char *text = g_utf8_make_valid(packed, (gssize)length);
        field->last_text = intern(text);
    }
    return field->last_text;
}

/* False for a number that is neither null nor a finite value from zero up. */
static bool unpack_row(const StoredTable *table, Field *fields, const char *packed, void *row)
{
    bool in_range = true;
    for (size_t i = 0; i < table->column_count; i++) {
        const char *cell = packed + fields[i].offset;
        void *member = G_STRUCT_MEMBER_P(row, table->columns[i].offset);
        if (table->columns[i].type == CELL_TEXT) {
            *(const char **)member = unpack_text(&fields[i], cell);
        } else if (table->columns[i].type == CELL_INTEGER) {
            int64_t *number = memcpy(member, cell, sizeof *number);
            in_range = in_range && *number >= -1;
        } else {
            double *number = memcpy(member, cell, sizeof *number);
            in_range = in_range && (*number == -1 || (*number >= 0 && isfinite(*number)));
            *number = *number == -1 ? NAN : *number;
        }
    }
    return in_range;
}

bool table_lacks_column(const StoredTable *table, Handle row_type, size_t column)
{
    return column + table->later_columns >= table->column_count &&
           H5Tget_member_index(row_type, table->columns[column].name) < 0;
}

static bool find_fields(const StoredTable *table, Handle row_type, Field *fields, GError **error)
{
    if (H5Tget_class(row_type) != H5T_COMPOUND || H5Tget_size(row_type) > MAX_ROW_BYTES ||
        H5Tdetect_class(row_type, H5T_VLEN) != 0)
        return error_false(error, ERROR_DAMAGED, "its '%s' table has the wrong type", table->name);
    for (size_t i = 0; i < table->column_count; i++)
        if (!table_lacks_column(table, row_type, i) &&
            !find_field(row_type, &table->columns[i], &fields[i]))
            return error_false(error, ERROR_DAMAGED,
                               "its '%s' table has no column '%s' of the right type", table->name,
                               table->columns[i].name);
    return true;
}

bool table_read(Handle file, const StoredTable *table, RowSink take, void *data, GError **error)
{
    size_t row_count = 0;
    g_auto(Handle) array = hdf5_array_open(file, table->name, &row_count, error);
    if (array < 0)
        return false;
    g_auto(Handle) type = H5Dget_type(array);
    g_autofree Field *fields = g_new0(Field, table->column_count);
    if (!find_fields(table, type, fields, error))
        return false;

    size_t row_size = H5Tget_size(type);
    size_t block_rows = table_block_rows(row_size);
    g_autofree char *block = g_malloc_n(block_rows, row_size);
    g_autofree void *row = g_malloc0(table->struct_size);
    for (size_t start = 0; start < row_count; start += block_rows) {
        size_t count = MIN(block_rows, row_count - start);
        if (!hdf5_array_read(array, type, start, count, block))
            return error_false(error, ERROR_DAMAGED,
                               "rows %zu to %zu of its '%s' table fail their checksum", start,
                               start + count - 1, table->name);
        for (size_t i = 0; i < count; i++) {
            const char *problem = unpack_row(table, fields, block + i * row_size, row)
                                      ? take(data, row)
                                      : "holds a number that is out of range";
            if (problem)
                return error_false(error, ERROR_DAMAGED, "row %zu of its '%s' table %s", start + i,
                                   table->name, problem);
        }
    }
    return true;
}
