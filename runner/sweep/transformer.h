/* The shape of a transformer layer, and the GEMMs that tensor parallelism makes of it. */
#pragma once

#include "runner/config/notes.h"
#include "store/workload/layer.h"

#include <stdio.h>

#define LATENT_ATTENTION "latent attention"

typedef struct {
    const char *name;
    int64_t hidden;
    int64_t heads; /* 0 if its attention is not the ordinary kind */
    int64_t key_value_heads;
    int64_t head_size;
    int64_t intermediate; /* of the MLP, or of each expert */
    bool gated;           /* the MLP's up projection has a gate fused in, which doubles it */

    int64_t experts; /* or 0 */
    int64_t top_k;
    int64_t shared;              /* the width of all shared experts together; or 0 */
    const char *other_attention; /* what it has, where `heads` is 0 */
    bool has_dense_layers;
    bool routes_by_group;
} Transformer;

/* `name` is a preset, a Hugging Face config.json, or the folder that holds one. */
bool transformer_find(const char *name, Transformer *model, Notes *notes, GError **error);

/* Sets the primitive, n and k of each GEMM that it has on `ranks` ranks, and adds to their
 * `params`. m is the number of tokens. It appends interned names of what these leave out. */
bool transformer_gemms(const Transformer *model, int64_t ranks, CaseKey gemms[LAYER_GEMM_COUNT],
                       GPtrArray *omissions, Notes *notes, GError **error);

/* For --list. */
void transformer_print_presets(FILE *stream);
