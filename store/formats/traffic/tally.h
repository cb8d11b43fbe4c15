/* What the readers of workloads share. */
#pragma once

#include "store/formats/import/importer.h"
#include "store/formats/traffic/traffic.h"

#define MAX_DISTINCT_MESSAGES 1000000

/* A set of Messages, whose counts add up. */
GHashTable *tally_new(void);

/* One of no bytes, or on one rank, moves nothing and is dropped. False if there are too many. */
bool tally_add(GHashTable *tally, Message message, GError **error);
bool tally_add_all(GHashTable *tally, GHashTable *more, double factor, GError **error);

/* What one file holds. */
typedef struct {
    GHashTable *tally;
    GHashTable *unused; /* a set of the interned names of what could not be used */
    double steps;       /* that it marks; or 0 */
    double ranks;       /* whose calls it has */
} Traffic;

bool trace_read(Import *import, Traffic *traffic, GError **error);
