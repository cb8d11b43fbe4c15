/* Numbers, dates and lists in words. The caller frees each text. */
#pragma once

#include "store/analysis/case_order.h"
#include "store/present/names.h"

/* Three digits or more, then the unit, which may be empty; "-" for NAN. */
char *number_format(double value, const char *unit);

/* 0.87 as "87%"; "-" for NAN. */
char *share_format(double fraction);

/* NULL if the case has no rate at that time. */
char *rate_format(const CaseKey *key, double time_us);

/* The distinct texts of a fact in any of the Runs, in order. */
GPtrArray *runs_fact_texts(const GPtrArray *runs, const char *kind, const char *name);

/* "3 runs · 2026-03-01 to 2026-03-03 · 2 hosts", for Runs that are oldest first. */
char *runs_describe(const GPtrArray *runs);

/* " · NVIDIA H100", to go after other words; empty if unknown. */
char *runs_describe_devices(const GPtrArray *runs);

/* "serial, tied with ring", by their short names. */
char *schedules_describe_best(const Names *names, const CaseOrder *order);
