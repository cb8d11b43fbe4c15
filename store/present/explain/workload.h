#pragma once

#include "store/analysis/pricing.h"

/* The headline of a comparison that has a Price, and the findings that go with it. */
void explain_workload(Comparison *comparison);

/* Names the Messages that could not be priced, if there are any. */
void explain_unpriced(GPtrArray *findings, const GArray *unpriced);
