/* What the links allow a collective, from the facts of the run that measured it. */
#pragma once

#include "store/analysis/group.h"

/* The least positive number that the run observed under that name; or NAN. */
double run_least_value(const Run *run, const char *fact);

/* The bus bandwidth, in GB/s, at which the case would fill its slowest links; NAN if unknown. */
double links_limit_gbs(const Run *run, const CaseKey *key);

/* Whether the case may rightly pass that limit: an all-reduce on two nodes, or one that the
 * switches compute (NVLS or SHARP), sends less than bus bandwidth assumes. */
bool links_can_be_exceeded(const Run *run, const CaseKey *key);

/* Of cases that differ only in size, the largest, if it is large enough to fill links; or NULL. */
const CaseResult *links_largest_case(const Group *family);

/* The side's bus bandwidth over the limit of its newest launch; NAN if unknown. */
double links_share(const CaseSide *side);
