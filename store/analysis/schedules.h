/* The best schedule for each shape, and for each GEMM of a model's layer, on all of a View's
 * launches. Whatever both multiplies and communicates competes, by its `impl`. */
#pragma once

#include "store/analysis/case_order.h"
#include "store/workload/overlap.h"

/* CaseOrder, decided, in key order. The order of gathering stands in for the key's `impl`. */
GPtrArray *schedule_orders(const View *view);

/* The RunCases of the SelectedRuns that had a rival, each mapped to 1 + whether it is among the
 * best. */
GHashTable *schedules_mark(GPtrArray *runs);

/* The fastest `serial`, on any back end; NAN if there is none. */
double case_order_serial_us(const CaseOrder *order);

/* Against the fastest `serial`, so that a slow back end cannot flatter its own schedules. */
Overlap choice_overlap(const View *view, const CaseOrder *order, const Choice *choice);

typedef struct {
    const char *name; /* as in FACT_MODEL_GEMM */
    const CaseOrder *order;
} LayerPart;

/* One layer at one token count, type, method and size of job. */
typedef struct {
    const char *model;
    CaseKey key;      /* what its GEMMs share; m is the tokens */
    GArray *parts;    /* LayerPart, in the layer's order */
    double best_us;   /* NAN unless every part has a time */
    double serial_us; /* likewise */
    char *omissions;  /* a sentence; or NULL */

    GPtrArray *orders;
} Layer;

#define layer_part(layer, index) (&g_array_index((layer)->parts, LayerPart, index))

/* Layer, by model, tokens and key. The array frees them. */
GPtrArray *model_layers(const View *view);
