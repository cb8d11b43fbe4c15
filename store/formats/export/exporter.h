/* The formats of `ddlb-store export`. Write errors stay in the stream, for its owner to check at
 * the end; a GError means that samples could not be read. */
#pragma once

#include "store/formats/export/extract.h"

#include <stdio.h>

typedef struct {
    const char *name;
    bool raw; /* one of the formats that --raw selects: every time of every rank */
    bool takes_columns;
    bool shows_best;
    bool (*write)(const Extract *extract, FILE *stream, GError **error);
} Exporter;

extern const Exporter csv_exporter;
extern const Exporter raw_csv_exporter;
extern const Exporter json_exporter;
extern const Exporter raw_json_exporter;
extern const Exporter prometheus_exporter;

/* DDLB's own layout, with a row for each GEMM case that has a time. It warns of what that layout
 * cannot hold. */
extern const Exporter ddlb_csv_exporter;

const Exporter *exporter_find(const char *name, bool raw, GError **error);

bool export_run(const Exporter *exporter, const Run *run, FILE *stream, GError **error);
