/* One launch can arrive twice under different ids: in a log that has grown, as a test's text and
 * its JSON, or in a file that was imported before. A copy is known by its times. */
#pragma once

#include "store/model/dataset.h"

/* Maps each of the Runs that is a copy to the fullest Run of its launch. */
GHashTable *copies_find(const GPtrArray *runs);

/* Keeps only the fullest, which gains what the others add: raw times, facts, labels and dates. */
void dataset_drop_copies(Dataset *dataset);
