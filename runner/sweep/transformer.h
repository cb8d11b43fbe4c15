/* The shape of a transformer layer, and the GEMMs that tensor parallelism makes of it. */
#pragma once

#include "runner/config/notes.h"
#include "store/workload/layer.h"

#include <stdio.h>

typedef struct {
    const char *name;
    int64_t hidden;
    int64_t heads;
    int64_t key_value_heads;
    int64_t head_size;
    int64_t intermediate;
    bool gated; /* the MLP's up projection has a gate fused in, which doubles it */
} Transformer;

/* `name` is a preset, a Hugging Face config.json, or the folder that holds one. */
bool transformer_find(const char *name, Transformer *model, Notes *notes, GError **error);

/* Sets the primitive, n and k of each GEMM on `ranks` ranks. m is the number of tokens. */
bool transformer_gemms(const Transformer *model, int64_t ranks, CaseKey gemms[LAYER_GEMM_COUNT],
                       Notes *notes, GError **error);

/* For --list. */
void transformer_print_presets(FILE *stream);
