/* FILE.journal holds what one continuation of one run has added since FILE was written. It is only
 * ever appended to, and replaying it twice changes nothing. */
#pragma once

#include "store/model/dataset.h"

#define JOURNAL_SUFFIX ".journal"

typedef struct Journal Journal;

/* Starts an empty journal for the store, in place of any other. */
Journal *journal_create(const char *store_path, const char *run_id, int64_t continuation,
                        GError **error);

/* Opens the store's journal to add to it. */
Journal *journal_join(const char *store_path, GError **error);

void journal_close(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_close)

/* A record survives a kill once the call returns, and the loss of the host about a second later. */
bool journal_add_start(Journal *journal, const CaseKey *key, int64_t round, GError **error);
bool journal_add_fact(Journal *journal, const Fact *fact, GError **error);

/* Sets the measurement's sample_position, for the source that journal_samples gives. */
bool journal_add_measurement(Journal *journal, const CaseKey *key, Measurement *measurement,
                             const int64_t *samples, GError **error);

/* The caller owns it, and it outlives the journal. */
SampleSource *journal_samples(const Journal *journal, GError **error);

bool journal_remove(const char *store_path, GError **error);

/* Copies the store's journal to a free name, and gives that. The caller frees it. */
char *journal_keep(const char *store_path, GError **error);

/* The id of the run that the store's journal names, interned; "" if that cannot be read, and NULL
 * if there is no journal. */
const char *journal_run_id(const char *store_path);

typedef struct {
    Run *run; /* NULL if the journal names none of the dataset's runs */
    int64_t continuation;
    RunCase *unfinished_case; /* the measurement that began last, if it never ended */
    int64_t unfinished_round;
    int64_t damaged_bytes; /* skipped; a last record that a kill cut short does not count */
} Replay;

/* Adds every whole record to its run. The dataset takes over `descriptor`. */
bool journal_replay(Dataset *dataset, int descriptor, const char *path, Replay *replay,
                    GError **error);
