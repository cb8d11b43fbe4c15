/* The sections of `ddlb-store show`. Each prints its own heading, or nothing if it has nothing to
 * say. Unless `all` is set, each keeps to a few rows and says how many it leaves out. */
#pragma once

#include "store/base/text_table.h"
#include "store/formats/export/extract.h"

void show_runs(const Extract *extract, bool all);
void show_cases(const Extract *extract, bool all);
void show_problems(const Extract *extract, bool all);
void show_facts(const Extract *extract, bool all);

/* text_compare, for a GTree. */
int compare_texts(gconstpointer a, gconstpointer b, gpointer unused);

/* A set of interned texts. NULL is left out. */
GHashTable *text_set_new(void);
void text_set_add(GHashTable *set, const char *text);

/* "a, b, c and 5 more", within about `width` characters unless that is 0. The caller frees it. */
char *text_set_format(GHashTable *set, size_t width);

/* Prints the table after an empty line, then how many `things` it leaves out. */
void show_table(const TextTable *table, size_t left_out, const char *things, bool all);

/* How many measurements have each status. */
typedef struct {
    int64_t by_status[5];
    int64_t other;
} StatusCounts;

void status_counts_add(StatusCounts *counts, const RunCase *run_case);

/* "210 ok, 6 unsupported". The caller frees it. */
char *status_counts_format(const StatusCounts *counts);
