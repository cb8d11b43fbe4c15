/* Appends to an array of Facts, with no scope. A NULL or empty text means "not known", and adds
 * nothing. Numbers are written free of the locale. */
#pragma once

#include "store/model/run.h"

GArray *facts_new(void);

void facts_add(GArray *facts, const char *kind, const char *name, const char *text);

void facts_observe(GArray *facts, const char *name, const char *text);
void facts_observe_number(GArray *facts, const char *name, double number);
void facts_observe_switch(GArray *facts, const char *name, bool on);

/* For a text that the caller would otherwise free. */
void facts_observe_take(GArray *facts, const char *name, char *text);

/* A finding: the problem, then what to do. The hosts' names are put before it. */
void facts_warn(GArray *facts, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The text of the first fact of that name that is no warning, or NULL. */
const char *facts_text(const GArray *facts, const char *name);

/* Whether some fact has that name and text. */
bool facts_have(const GArray *facts, const char *name, const char *text);

#define fact_at(facts, index) (&g_array_index(facts, Fact, index))
