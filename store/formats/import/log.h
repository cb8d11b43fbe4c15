/* A text log: any number of tests, in any of the LogFormats, among other output. Each line is
 * offered to each format. Tests are recorded at the end, since a later line can change what an
 * earlier one meant. Consecutive tests of different names on the same hosts form one run. */
#pragma once

#include "store/formats/import/importer.h"
#include "store/formats/import/log_context.h"
#include "store/formats/import/log_line.h"
#include "store/formats/import/rank_list.h"
#include "store/formats/nccl_log.h"

#define FACT_BENCHMARK_VERSION "benchmark_version"

#define INDEPENDENT_JOBS                                                                           \
    "the log holds independent jobs, each with its own rank 0; if they were meant to be one, "     \
    "build nccl-tests with MPI=1 and check the launcher's --mpi option"

typedef struct LogFormat LogFormat;

/* One start of one benchmark program. */
typedef struct {
    const LogFormat *format;
    void *table;      /* the format's own */
    const char *name; /* interned; NULL if the log gives none */
    int64_t line;
    bool closed; /* facts and dates from here on are the next test's */

    int64_t started;
    int64_t stamp; /* from its first line's prefix, for want of a date in the log itself */
    bool has_own_date;
    const char *command; /* the primitive of the one program that lines before it mention */
    bool commands_differ;
    const char *primitive;           /* that the table itself names, or NULL */
    const LoggedCommand *started_by; /* by the time that it is recorded; or NULL */
    GPtrArray *variables;            /* exported when it began */
    const char *job_failure;         /* that its launcher reported */
    GArray *ranks;                   /* LoggedRank */
    GArray *facts;                   /* Fact */
    NcclLog *nccl;
} LogTest;

typedef struct {
    Import *import;
    LogContext *context;
    const char *label; /* that pdsh or srun -l put before its lines, or NULL */
    GPtrArray *tests;
    LogTest *upcoming; /* gathers what comes before the next test */
    int64_t row_count;
    const char *early_crash; /* the first line that tells of one before any test */
    GPtrArray *early_hosts;  /* that lines before any test name */
    const char *job_failure; /* told before any test, since stderr came first */
    bool is_script;
} Log;

typedef enum { LINE_FAILED, LINE_FOREIGN, LINE_TAKEN } LineUse;

struct LogFormat {
    const char *origin;
    const char *program_mark; /* as in TestPlace */
    LineUse (*read_line)(Log *log, const LogLine *line, GError **error);
    bool (*record)(Import *import, LogTest *test, Run *run, GError **error);
    GDestroyNotify free_table;
};

extern const LogFormat nccl_log_format;
extern const LogFormat osu_log_format;
extern const LogFormat imb_log_format;
extern const LogFormat ucc_log_format;

/* The test `back` places before the last, if there is one and it has that format. */
LogTest *log_recent_test(const Log *log, const LogFormat *format, guint back);

/* Takes over `table`. */
LogTest *log_begin_test(Log *log, const LogFormat *format, void *table, int64_t line);

void log_test_note(LogTest *test, const char *name, const char *text);

/* A host that took part, with ranks that are not known. */
void log_test_note_host(LogTest *test, const char *host);

/* The test's ranks and nodes: from its list of ranks, its command, or else the flags. */
JobSize log_test_size(Import *import, const LogTest *test);
