/* A file that is imported again is the same launches, whichever release or flags read it. */
#pragma once

#include "store/model/dataset.h"

/* Events of a run that was imported: the file's SHA-256, and the start time that the file gave.
 * Release 0.1.0 noted neither. */
#define FACT_CONTENT "content"
#define FACT_LOGGED_START "logged_start"

/* Of the run at that position in a file with that SHA-256. Interned. */
const char *reading_id(const char *content, guint position);

bool run_has_content(const Run *run);

/* Removes from each dataset the runs that the other has read more fully, and gives both what a user
 * set in either: the cluster, labels and start time. */
void readings_reconcile(Dataset *a, Dataset *b);
