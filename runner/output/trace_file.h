/* A Chrome trace, for Perfetto: a process for each rank and a thread for each queue, with the cases
 * one after another. It is written as it grows, and appears whole when it is published. */
#pragma once

#include "runner/measure/timeline.h"

typedef struct TraceFile TraceFile;

/* It grows in the folder of `path`, which must be writable. */
TraceFile *trace_file_new(const char *path, GError **error);

/* A TraceCallback. A write that fails is
 * reported by trace_file_publish. */
void trace_file_add(void *trace_file, const char *title, const char *explanation,
                    const GPtrArray *ranks);

bool trace_file_publish(TraceFile *file, const char *path, GError **error);
void trace_file_free(TraceFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceFile, trace_file_free)
