/* The primitives, types and implementations that the runner knows, and their spellings.
 * Nothing here touches hardware or MPI. Texts that it returns are interned. */
#pragma once

#include "runner/drivers/backends.h"
#include "store/model/case_key.h"

#include <stdio.h>

/* The canonical name, or NULL with the nearest one in the error. */
const char *catalog_primitive(const char *name, GError **error);
const char *catalog_dtype(const char *name, GError **error);

typedef struct {
    const char *impl;       /* canonical */
    const char *requested;  /* the one combination of the user's spelling that selected it */
    bool names_gpu_backend; /* the user wrote a back end that needs a GPU */
} ImplChoice;

#define MAX_IMPL_COMBINATIONS 100000

/* Multiplies out one --impl ("name;key=a,b;flag", or "all") and appends an ImplChoice for each
 * combination. Several may have the same canonical impl. */
bool catalog_expand_impl(const char *primitive, const char *spelling, const Target *target,
                         GArray *choices, GError **error);

/* Fails with ERROR_UNSUPPORTED for what no hardware could run, such as a shape that does not
 * divide, and with ERROR_INPUT for sizes that overflow. */
bool catalog_check_case(const CaseKey *key, GError **error);

/* --list */
void catalog_print(FILE *stream);
