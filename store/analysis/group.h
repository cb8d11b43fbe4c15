/* Cases sorted into groups that agree on all but some parts of their key. */
#pragma once

#include "store/analysis/comparison.h"

typedef struct {
    CaseKey key;      /* the ignored parts are unknown */
    Parts ignored;    /* in which the cases may differ */
    GPtrArray *cases; /* CaseResult, in the order given; not owned */
} Group;

/* Takes CaseResults and gives Groups, in the order of their first cases. The array frees them. */
GPtrArray *groups_new(const GPtrArray *cases, Parts ignored);

/* Groups that each vary along one of m, n, k and bytes: whichever makes the longest curves. Where
 * shapes do not line up along any, the group ignores PARTS_SIZE. Each ignores `also` too. */
GPtrArray *groups_by_curve(const GPtrArray *cases, Parts also);

/* The part that a curve varies along, or NULL if its shapes do not line up. */
const KeyPart *group_axis(const Group *curve);

#define group_case(group, index) ((const CaseResult *)(group)->cases->pdata[index])
