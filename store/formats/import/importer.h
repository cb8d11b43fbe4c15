/* A reader of one foreign format. Each bids on the start of an input, and the best bid reads it.
 * An Import owns what has been read so far; after an error all of it is dropped. */
#pragma once

#include "store/formats/import/input.h"
#include "store/formats/import/stream.h"

#define MAX_IMPORTED_RUNS 100000
#define MAX_IMPORTED_MEASUREMENTS 1000000
#define MAX_RANKS 1000000

/* Larger ones are not exact in a spreadsheet, or in a double. */
#define MAX_WHOLE_NUMBER (((int64_t)1 << 53) - 1)

/* About eleven days. Whole nanoseconds up to here survive being written as microseconds. */
#define MAX_TIME_US 1e12

typedef struct {
    const char *name; /* of the input; interned */
    const InputHints *hints;
    Stream *stream;
    Dataset *dataset; /* takes samples and warnings now, and the runs at the end */
    GPtrArray *runs;
    int64_t measurement_count;
    int64_t warning_count;
    bool primitive_overruled;
    bool ranks_overruled;
    bool nodes_overruled;
} Import;

typedef enum { BID_NONE, BID_POSSIBLE, BID_CERTAIN } Bid;

typedef struct {
    /* `head` is valid UTF-8, and may end within a line. */
    Bid (*bid)(const char *head);
    /* Reads to the end of the stream. ERROR_UNSUPPORTED says that it held no results after all. */
    bool (*read)(Import *import, GError **error);
} Importer;

extern const Importer raw_csv_importer;
extern const Importer ddlb_csv_importer;
extern const Importer nccl_json_importer;
extern const Importer rccl_csv_importer;
extern const Importer rccl_json_importer;
extern const Importer log_importer;

/* Imports a stream in whichever format it has. Fails with ERROR_UNSUPPORTED if it has none. */
Dataset *import_stream(Stream *stream, const char *name, const InputHints *hints,
                       const Relabelling *relabelling, GError **error);

/* With a NULL id, the run gets one from the input's content and the run's position in it. */
Run *import_add_run(Import *import, const char *origin, const char *id, GError **error);

/* A `round` of NO_VALUE becomes the case's next. The round must be new. */
bool import_add_measurement(Import *import, RunCase *run_case, Measurement measurement,
                            GError **error);

/* A measurement for which the source gives only the mean of its iterations. */
Measurement import_mean(double mean_us, const char *rank_statistic, int64_t iterations);

/* Refuses what is NaN, negative or above MAX_TIME_US. `text` is how the input spells it. */
bool import_check_time(const Import *import, int64_t line, const char *text, double time_us,
                       GError **error);

/* Both start with the input's name, and the line unless it is NO_VALUE. */
void import_warn(Import *import, int64_t line, const char *format, ...) G_GNUC_PRINTF(3, 4);
void import_set_error(const Import *import, int64_t line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
#define import_error(...) (import_set_error(__VA_ARGS__), false)

/* Each warns, once for an input, if what the log says is not what the flag does. */
void import_overrule_primitive(Import *import, int64_t line, const char *primitive);
void import_overrule_ranks(Import *import, int64_t line, int64_t ranks);

/* What the log says, with a warning likewise; or if that is NO_VALUE, the flag. */
int64_t import_nodes(Import *import, int64_t line, int64_t logged);

/* The rest of the input, as valid UTF-8, unless it is too large for a JSON parser. */
char *import_json_text(Import *import, GError **error);

/* Puts the same in front of an error from elsewhere. Returns false. */
bool import_locate(const Import *import, int64_t line, GError **error);

/* For a function that found nothing it knows. Returns false. */
bool import_unrecognised(const Import *import, GError **error);
