/* One launch of a sweep. A Run owns its cases, their measurements, its labels and its facts.
 * Read the fields freely, and change the arrays only through these functions. */
#pragma once

#include "store/base/text.h"
#include "store/model/case_key.h"
#include "store/model/measurement.h"

#define DEFAULT_CLUSTER "default"

#define RUN_OPEN "open"         /* running or killed: its journal may hold more */
#define RUN_STOPPED "stopped"   /* not finished, with nothing left in a journal */
#define RUN_FINISHED "finished" /* every planned measurement was made */
#define RUN_IMPORTED "imported" /* read from another format */

#define FACT_OBSERVED "observed"   /* seen to be so */
#define FACT_REQUESTED "requested" /* asked for, which proves nothing */
#define FACT_WARNING "warning" /* a finding for the user: `name` is its kind, `text` the advice */
#define FACT_EVENT "event"     /* something that happened in the run */

/* NAME=VALUE as the configuration wrote it, before $NAME was expanded. */
#define FACT_EXTRA_ENV_VARS "extra_env_vars"

/* The name of the file that a run was imported from. */
#define FACT_SOURCE "source"

/* The event of a measurement whose times are raw, with the mean that its benchmark printed. */
#define FACT_PRINTED_TIME "printed_time_us"

/* The event of a measurement that began and never ended. */
#define FACT_INTERRUPTED "interrupted"

/* Events of a measurement: what other processes took, and whether that spoiled it. */
#define FACT_OTHERS_CPU "others_cpu_share"
#define FACT_OTHERS_GPU "others_gpu_processes"
#define FACT_DISTURBED "disturbed" /* "cpu" or "gpu" */
#define FACT_RETAKES "retakes"

/* Of a run of `ddlb-run --scan`: what it chose, and a switch that a host is under. */
#define FACT_SCAN "scan"
#define FACT_SWITCH "switch"

/* An event of a host: "mlx5_0:1 symbol_error +12", over one continuation. */
#define FACT_ERRORS "errors"

/* Of a run that ddlb-experiment launched. */
#define LABEL_SIDE "side"

/* Stands for the value of a variable that has none. */
#define NOT_SET "(not set)"

/* A planned case. Its address is stable for the life of the run. */
typedef struct {
    CaseKey key;
    GArray *measurements; /* Measurement, by ascending round; may be empty */
} RunCase;

typedef struct {
    const char *key;
    const char *value;
} Label;

/* Each scope is NO_VALUE or NULL when the fact holds for all. A name may repeat. */
typedef struct {
    int64_t continuation;
    const char *host;
    int64_t rank;
    const RunCase *run_case;
    int64_t round;
    const char *kind;
    const char *name;
    const char *text;
} Fact;

typedef struct {
    const char *id;
    const char *name;
    const char *origin; /* "ddlb-run", or the imported format */
    const char *state;
    int64_t rounds; /* planned */
    int64_t continuations;
    bool shared_gpu;

    /* These three carry the revision. */
    int64_t started;
    const char *cluster;
    GArray *labels; /* Label, by ascending key */
    int64_t revision;

    GPtrArray *cases; /* RunCase */
    GPtrArray *facts; /* Fact; no two are equal */

    const char *input; /* the file it was read from, for messages; not stored */
    bool has_journal;  /* it was read with its journal, so a copy of it lacks nothing */
    GHashTable *case_index;
    GHashTable *fact_index;
    GHashTable *facts_by_name;
    GHashTable *tainted; /* names of variables that were built from a secret; or NULL */
} Run;

/* An imported run in the cluster "default", undated and empty. */
Run *run_new(const char *id, const char *origin);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* The name, else the start of the id: what messages call the run. Interned. */
const char *run_title(const Run *run);

/* By start time (undated ones first), name and id. */
int run_compare(const Run *a, const Run *b);

/* The run's case with that key, planned now if it is new. The first interns the key. */
RunCase *run_plan_case(Run *run, const CaseKey *key);
RunCase *run_plan_interned_case(Run *run, const CaseKey *key);

/* For an interned key; NULL if the run did not plan it. */
RunCase *run_find_case(const Run *run, const CaseKey *key);

/* Pointers to a case's measurements last until the next one is added. */
#define run_case_at(run_case, index) (&g_array_index((run_case)->measurements, Measurement, index))
Measurement *run_case_find(const RunCase *run_case, int64_t round);

/* Copies the measurement in. False, and no change, if the case already has that round. */
bool run_case_add(RunCase *run_case, const Measurement *measurement);

/* A fact with no scope, its text interned, made valid UTF-8 and cut to MAX_TEXT_LENGTH. */
Fact fact_new(const char *kind, const char *name, const char *text);

/* Copies the fact in, interning its host and hiding any secret: every fact enters here, whether it
 * is measured, imported or loaded. Gives the copy, or NULL if the run already has it. */
const Fact *run_add_fact(Run *run, const Fact *fact);

/* Adds another run's facts, but for those of a case that this one lacks. */
void run_copy_facts(Run *into, const Run *from);

/* The facts of that name that hold for the case, or with a NULL case all of that name. It takes no
 * longer in a run of many cases. The array does not own them. */
GPtrArray *run_facts_named(const Run *run, const RunCase *run_case, const char *name);

/* The distinct texts of the facts of that name (and kind, unless NULL), in text_compare's order. */
GPtrArray *run_fact_texts(const Run *run, const char *kind, const char *name);

bool run_is_scan(const Run *run);

const char *run_label(const Run *run, const char *key);

/* A NULL value removes the label. */
void run_set_label(Run *run, const char *key, const char *value);

/* Reads --label's KEY=VALUE. Refuses a key that is taken by the case key, `cluster` or `run`. */
bool label_parse(const char *assignment, Label *label, GError **error);

/* Interns a user's name for a run or cluster. NULL if it is empty, too long or not UTF-8. */
const char *name_parse(const char *option, const char *text, GError **error);

/* The cluster that the environment names, or "default". NULL as for name_parse. */
const char *cluster_of_job(GError **error);

/* Puts cases and facts in the order that files have, which depends only on their content. */
void run_sort(Run *run);
