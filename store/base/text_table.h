/* A table with aligned columns for a terminal. Cells are copied and made printable. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum { ALIGN_LEFT, ALIGN_RIGHT } Alignment;
typedef struct TextTable TextTable;

TextTable *text_table_new(void);
void text_table_free(TextTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextTable, text_table_free)

/* Add all columns, then the cells row by row. A column whose cells are all empty is not shown. */
void text_table_column(TextTable *table, const char *heading, Alignment alignment);
void text_table_cell(TextTable *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a cell and frees `text`, as in text_table_take(table, duration_format(t)). NULL is empty. */
void text_table_take(TextTable *table, char *text);

/* Gives the last cell an ANSI style such as "1;31", used only where program_uses_colour. */
void text_table_style(TextTable *table, const char *style);

/* Adds lines that are printed as they are, after the rows so far. */
void text_table_interject(TextTable *table, const char *lines);

/* Cuts the widest left-aligned columns until the table fits `max_width`; 0 means no limit. */
void text_table_print(const TextTable *table, FILE *stream, size_t max_width);
