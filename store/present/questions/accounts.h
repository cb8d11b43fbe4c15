/* A fleet's suspects as people are told of them: many like links are one account. */
#pragma once

#include "store/analysis/fleet/fleet.h"
#include "store/present/sheet.h"

typedef struct {
    const Suspect *suspect; /* NULL for several links */
    char *title;
    char *brief;     /* one sentence */
    char *text;      /* with the evidence */
    GPtrArray *jobs; /* the bad Teams */
} Account;

/* Account: the firm ones first, and at most `limit` of single suspects. The array frees them. */
GPtrArray *accounts_new(const Fleet *fleet, guint limit, guint *left_out);

/* Adds a row for each of the bad Teams. */
void jobs_tabulate(Sheet *sheet, const GPtrArray *jobs);
