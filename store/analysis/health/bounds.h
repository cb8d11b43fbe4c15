/* What a collective can reach on a run's hardware. Rates are GB/s, and NAN where unknown. */
#pragma once

#include "store/analysis/inquiry.h"

typedef struct {
    double expected;    /* bus bandwidth of sound hardware */
    double least;       /* below which it is short */
    double limit;       /* that no algorithm can pass */
    const char *link;   /* that sets them; interned */
    double host_gbs;    /* what the job's adapters carry out of a host */
    double leaving;     /* the least that must leave a host, for each GB/s of bus bandwidth */
    bool crosses;       /* the job needs the adapters */
    bool is_capped;     /* a link inside the host, of unknown rate, may be what holds it back */
    bool overrules;     /* the adapters that were observed are not those that were stated */
    bool presumes_sums; /* only sums in the switches, which are not on record, explain the speed */
} Bounds;

/* `reached` decides between ways of working that the run does not record. */
Bounds bounds_of(const Run *run, const CaseKey *key, HostAdapters stated, double reached);

/* The names of the findings that would explain a shortfall. The array does not own them. */
GPtrArray *shortfall_causes(const Run *run, const CaseKey *key, const Bounds *bounds);

bool run_observed(const Run *run, const char *fact, const char *text);
