/* A rule of a contract, as --expect and a file of rules spell it. */
#pragma once

#include "store/workload/query.h"

typedef struct {
    const char *name;
    double (*of)(const CaseKey *key, double time_us);
} Metric;

/* "busbw_gbs>=450 where primitive=all_reduce bytes>=1G". */
typedef struct {
    char *text;
    const Metric *metric;
    bool is_floor;
    double limit;
    Filter *filter;
} Requirement;

/* Spaces around a sign belong to no word, and "and" between conditions means nothing. */
GStrv rule_words(const char *text, GError **error);

/* Of the "where ..." that may follow the first word. */
Filter *rule_conditions(char *const *words, GError **error);

Requirement *requirement_parse(const char *text, GError **error);
void requirement_free(Requirement *requirement);

/* Appends a Requirement for each line that is not empty or a comment. */
bool requirements_read(const char *path, GPtrArray *requirements, GError **error);
