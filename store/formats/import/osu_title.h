/* What the title of an OSU Micro-Benchmarks table says. Its text is interned. */
#pragma once

#include "store/formats/import/log_line.h"

typedef struct {
    const char *text;      /* "MPI-CUDA Allreduce Latency" */
    const char *primitive; /* NULL for a test that has no case here, such as a barrier or a put */
    const char *impl;
    const char *version;     /* or NULL */
    const char *accelerator; /* "CUDA" or "ROCM", or NULL */
    bool on_gpu;
} OsuTitle;

/* False if the line is no title. */
bool osu_title_read(const LogLine *line, OsuTitle *title);
