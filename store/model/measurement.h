/* One round of one case in one run. A plain value: its text is interned, and its samples belong
 * to the Dataset. */
#pragma once

#include "store/base/units.h"
#include "store/model/samples.h"

/* Statuses are text, so that one from a later release survives; it counts as not ok. */
#define STATUS_OK "ok"
#define STATUS_INVALID "invalid"
#define STATUS_FAILED "failed"
#define STATUS_TIMEOUT "timeout"
#define STATUS_UNSUPPORTED "unsupported"

/* How the reason begins when a file merely ends, as one does that is still being written. */
#define REASON_CUT_SHORT "the log stops before "

/* Over iterations, each being the maximum over ranks. What is unknown is NAN. */
typedef struct {
    double median_us;
    double mean_us;
    double min_us;
    double max_us;
    double std_us; /* of the population, as in DDLB */
    double p10_us;
    double p90_us;
} Summary;

typedef struct {
    int64_t round;        /* from 0 */
    int64_t continuation; /* from 0; NO_VALUE when imported */
    const char *status;
    const char *reason; /* when not ok */

    /* "raw" when the summary comes from samples, else what the source reported: "mean". */
    const char *statistic;
    /* How ranks became one time: "max", "mean", "rank0" or "unknown". */
    const char *rank_statistic;
    int64_t iterations;
    Summary summary;

    /* Samples are laid out [iteration][rank]. With sample_ranks 0 there is one time for each
     * iteration, already combined over ranks. With no samples it is NO_VALUE. */
    int64_t sample_ranks;
    SampleSource *samples;
    int64_t sample_position;

    const char *input; /* the file it was read from, for messages; not stored */
} Measurement;

/* A measurement with no times yet. `reason` may be NULL. */
Measurement measurement_new(int64_t round, const char *status, const char *reason);

bool measurement_is(const Measurement *measurement, const char *status);
bool measurement_is_cut_short(const Measurement *measurement);
bool measurement_has_samples(const Measurement *measurement);

/* Times in each iteration (at least one), and times in all. */
size_t measurement_sample_columns(const Measurement *measurement);
size_t measurement_sample_count(const Measurement *measurement);

/* Whether a measurement may hold that many samples. */
bool sample_shape_is_valid(int64_t iterations, int64_t sample_ranks);

/* Equal but for rounding, which differs between processors. */
bool summaries_agree(const Summary *a, const Summary *b);

/* Sets everything but the samples' place from raw times, which must not be negative. */
bool measurement_summarise(Measurement *measurement, const int64_t *samples, int64_t iterations,
                           int64_t sample_ranks, GError **error);

/* The raw nanoseconds of a measurement that has samples. The caller frees them. */
int64_t *measurement_read_samples(const Measurement *measurement, GError **error);

/* Each iteration's microseconds, as the maximum over ranks. The caller frees them. */
double *measurement_read_times(const Measurement *measurement, GError **error);

/* Each rank's median microseconds, of a measurement that has them. The caller frees them. */
double *measurement_read_rank_medians(const Measurement *measurement, GError **error);
