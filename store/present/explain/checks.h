/* What the checks of some runs, and any soak among them, showed. */
#pragma once

#include <glib.h>

/* `runs` is an array of Run, and `subject` begins the sentence, as in "The candidate had". */
void explain_checks(const GPtrArray *runs, const char *subject, GPtrArray *findings);
