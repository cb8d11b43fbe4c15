/* The names of implementations that Python runs: py/torch, py/jax, py/NAME and ddlb/NAME. */
#pragma once

#include "runner/sweep/catalog.h"

typedef struct {
    const char *name;
    const char *summary;
    const char *const *apis; /* the first is the default */
} Framework;

/* Ends with a row that has no name. */
extern const Framework frameworks[];
const Framework *framework_find(const char *impl);

/* "py/NAME" for ".../NAME.py"; interned. */
const char *adapter_impl(const char *path);

/* As catalog_expand_impl. Options that are not ours to know are passed on as they are. */
bool python_expand_impl(const char *primitive, const char *spelling, GArray *choices,
                        GError **error);

/* For --frameworks: with "ddlb/" before it if it names one of DDLB's classes. Interned. */
const char *python_prefer_ddlb(const char *spelling);
