/* Moves rows between C structs and HDF5 compound arrays, a block at a time. In a struct, a cell is
 * an int64_t, a double (NAN for null) or an interned text (NULL for null). In the file they are
 * -1, -1 and empty text. */
#pragma once

#include "store/base/text.h"
#include "store/file/hdf5_access.h"

#define MAX_CELL_BYTES ((size_t)4 * MAX_TEXT_LENGTH)
#define MAX_ROW_BYTES ((size_t)256 * 1024)

/* Rows in one chunk of the file, and in one read or write. */
static inline size_t table_block_rows(size_t row_size)
{
    return MAX_ROW_BYTES / row_size;
}

typedef enum { CELL_INTEGER, CELL_REAL, CELL_TEXT } CellType;

typedef struct {
    const char *name;
    CellType type;
    size_t offset;
} StoredColumn;

typedef struct {
    const char *name;
    const StoredColumn *columns;
    size_t column_count;
    size_t struct_size;
    size_t max_rows;
    size_t memory_per_row; /* roughly, once it is in the model */
    size_t later_columns;  /* the last ones: texts that are null in a file of version 1 */
} StoredTable;

/* Fills in the next row, or returns false at the end. `position` starts zeroed, and the rows are
 * walked twice: first to find the widths of their texts. */
typedef bool (*RowSource)(const void *data, void *position, void *row);

bool table_write(Handle file, const StoredTable *table, RowSource next, const void *data,
                 size_t position_size, GError **error);

/* Returns what is wrong with the row, such as "repeats a run", or NULL to accept it. */
typedef const char *(*RowSink)(void *data, const void *row);

/* Columns are found by name, and unknown ones are ignored. */
bool table_read(Handle file, const StoredTable *table, RowSink take, void *data, GError **error);

/* Whether it is one of the later columns, and these rows are from before it. */
bool table_lacks_column(const StoredTable *table, Handle row_type, size_t column);
