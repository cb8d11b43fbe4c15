/* One CloudAI test: the top level of a test file, or an entry of a scenario's [[Tests]]. */
#pragma once

#include "runner/config/notes.h"
#include "runner/config/request.h"

#define MAX_VARIABLES 1000

typedef struct {
    const ConfigFile *document;
    json_t *table;
} TestTable;

/* A key that must be a string, interned. */
const char *test_table_text(const TestTable *test, const char *key, GError **error);

/* Finds out whether the test is DDLB's. Another workload's is skipped with a note, as `id`. */
bool test_table_is_ours(const TestTable *test, const char *id, Notes *notes, bool *is_ours,
                        GError **error);

/* Lays the test's cmd_args, extra_cmd_args, extra_env_vars and num_nodes over the request. */
bool test_table_read(const TestTable *test, Request *request, Notes *notes, GError **error);

/* CloudAI keeps adding keys, so one that is not among the NULL-terminated `known` is a warning. */
void test_table_check_keys(const TestTable *test, const char *const *known, Notes *notes);
