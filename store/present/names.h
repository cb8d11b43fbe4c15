/* Short names for the cases of one report. They leave out what all of its cases share, and stay
 * distinct. The caller frees each `char *`. */
#pragma once

#include "store/analysis/group.h"

typedef struct Names Names;

/* Takes CaseResults. */
Names *names_new(const GPtrArray *cases);
void names_free(Names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, names_free)

/* The `impl` without the options that never vary; interned. */
const char *names_impl(const Names *names, const char *impl);

/* "tp_columnwise · serial;order=AG_after · 1024x128x1024": those of `parts` that the key has. */
char *names_describe(const Names *names, const CaseKey *key, Parts parts);

/* Every part that the key has, with nothing shortened. */
char *names_describe_fully(const CaseKey *key);

/* What names leave out: "float16 · cuda · 8 ranks". It may be empty. */
char *names_shared(const Names *names);

/* "llama3-8b · 8192 tokens", and the rest of a Layer's key where that varies. */
char *names_layer(const Names *names, const char *model, const CaseKey *key);
