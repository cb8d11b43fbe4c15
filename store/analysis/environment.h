/* What differs between the machines and settings of two sets of runs. */
#pragma once

#include "store/model/run.h"

/* In the order in which they are likely causes. */
typedef enum {
    ENTRY_VERSION,
    ENTRY_SETTING,
    ENTRY_OBSERVED,
    ENTRY_LABEL,
    ENTRY_PLACE,
    ENTRY_UNRECORDED, /* only of changes: observed on one side, and unknown on the other */
} EntryKind;

/* One name's values in the baseline and in the candidate. */
typedef struct {
    const char *name;
    EntryKind kind;
    GHashTable *values[2];
    const Run *last_run[2];
    guint run_count[2];
    bool repeats; /* some value is in two runs */
} EnvironmentEntry;

/* Takes arrays of Run, of which the first may be NULL. The array frees its members. */
GPtrArray *environment_entries(const GPtrArray *baseline, const GPtrArray *candidate);

/* A side's values in order, or only those that the other side lacks. */
GPtrArray *environment_values(const EnvironmentEntry *entry, int side, bool only_its_own);

/* The texts list each side's values, shortened for reading. */
typedef struct {
    char *key;       /* a fact or label, or `cluster` */
    char *baseline;  /* NULL when that side does not have it */
    char *candidate; /* likewise */
    bool requested;  /* a setting that was asked for, as opposed to something observed */
} EnvironmentChange;

/* Takes arrays of Run, and gives EnvironmentChange, the likeliest causes first. It leaves out what
 * differs in every launch anyway, such as job ids. The array frees its members. */
GPtrArray *environment_changes(const GPtrArray *baseline, const GPtrArray *candidate);

/* "driver_version 550.54 -> 560.28". The caller frees it. */
char *environment_change_describe(const EnvironmentChange *change);
