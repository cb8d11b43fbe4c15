/* The outputs of ddlb-compare. Write errors stay in the stream, for its owner to check. */
#pragma once

#include "store/analysis/analysis.h"

#include <stdio.h>

typedef struct {
    const char *name;
    void (*write)(const Analysis *analysis, FILE *stream);
    /* Fails if what it would write is unsafe to act on. May be NULL. */
    bool (*check)(const Analysis *analysis, GError **error);
} Format;

extern const Format table_format;
extern const Format json_format;
extern const Format csv_format;
extern const Format markdown_format;
extern const Format junit_format;
extern const Format hosts_format;
extern const Format prometheus_format;
extern const Format nccl_tuner_format;
extern const Format ompi_rules_format;

const Format *format_find(const char *name, GError **error);
