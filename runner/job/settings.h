/* The options that hold for a whole launch, parsed and checked. Texts are interned. */
#pragma once

#include "runner/config/request.h"
#include "store/file/recorder.h"

#define TIMESTAMP "{timestamp}"

typedef struct {
    int64_t rounds;
    int64_t retakes;
    const char *device; /* "auto", "cpu" or "cuda" */
    const char *device_origin;
    bool share_gpu;
    double timeout_seconds;
    bool check; /* measure nothing */
    bool scan;
    double soak_seconds; /* or 0 */

    /* These four may hold TIMESTAMP, and all but the first may be NULL. */
    const char *output;
    const char *output_csv;
    const char *trace;
    const char *run_name;

    RecordMode mode;
    bool resume;
    const char *cluster;
    GArray *labels; /* Label */
} JobSettings;

/* `job` is Config's. The options are for what a configuration cannot set. */
bool job_settings_read(JobSettings *settings, const Request *job, const Options *options,
                       GError **error);
void job_settings_clear(JobSettings *settings);

/* `text` with TIMESTAMP replaced by the local time, as DDLB writes it. Interned; NULL for NULL. */
const char *timestamp_expand(const char *text, int64_t instant);
