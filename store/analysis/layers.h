/* The model layers that a View's runs measured. They point into those runs. */
#pragma once

#include "store/analysis/view.h"
#include "store/workload/layer.h"

typedef struct {
    Layer layer;
    const char *model;
    CaseKey key; /* what its GEMMs share; m is the tokens */
} ModelLayer;

/* ModelLayer: each from the newest run that has it, by model, tokens and key. */
GArray *model_layers(const View *view);
