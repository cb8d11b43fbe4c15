#include "store/commands/experiment/cycles.h"

#include "store/analysis/stopping.h"
#include "store/base/program.h"

#include <glib/gstdio.h>
#include <math.h>
#include <sys/wait.h>

/* A launch has hung when it writes nothing for this many times the longest that succeeded. */
#define PATIENCE_FACTOR 10
#define LEAST_PATIENCE_SECONDS 30
#define FIRST_PATIENCE_SECONDS 1800

/* A launch that the time limit cuts has failed if it took this many times the longest. */
#define OVERDUE_FACTOR 3

#define SHELL_NOT_FOUND 127
#define ERROR_LINES_SHOWN 8
#define ERROR_BYTES_READ 2048

typedef struct {
    const Experiment *experiment;
    char *folder; /* of the launches' folders */
    GTimer *timer;
    guint launches; /* of this process, like the next two */
    double seconds;
    double longest;  /* that succeeded */
    const char *why; /* it ends; or NULL */
    bool is_interrupted;
} Tally;

static double seconds_left(const Tally *tally)
{
    return tally->experiment->limit_seconds - g_timer_elapsed(tally->timer, NULL);
}

/* The last whole lines, since one that was cut could hold the rest of a secret. */
static char *last_errors(const Child *child)
{
    g_autofree char *path = child_path(child, CHILD_ERRORS);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    size_t kept = MIN(size, ERROR_BYTES_READ);
    g_autofree char *tail =
        g_strndup(kept ? g_mapped_file_get_contents(file) + size - kept : "", kept);
    return g_strstrip(g_strdup(tail + (kept < size ? strcspn(tail, "\n") : 0)));
}

static void show_errors(const Child *child)
{
    g_autofree char *tail = last_errors(child);
    g_auto(GStrv) lines = g_strsplit(tail, "\n", -1);
    guint count = g_strv_length(lines);
    for (guint i = count - MIN(count, ERROR_LINES_SHOWN); i < count; i++)
        program_say("  | %s", lines[i]);
}

/* A full disk is our trouble, and not the side's. Shared memory is the side's. */
static bool lacked_space(const Child *child, bool failed)
{
    g_autofree char *tail = failed ? last_errors(child) : g_strdup("");
    return child->lacked_space ||
           (WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGXFSZ) ||
           g_regex_match_simple(
               "^(?!.*(shm|shared mem)).*(No space left|quota exceeded|File too large)", tail,
               G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
}

/* Whether it says anything about its side. */
static bool is_evidence(Tally *tally, const Child *child)
{
    tally->is_interrupted = child->end == CHILD_INTERRUPTED;
    if (tally->is_interrupted)
        tally->why = "a signal came; --resume goes on with the rest";
    if (child->end == CHILD_OUT_OF_TIME)
        tally->why = "the time limit is reached";
    return !tally->why || (child->end == CHILD_OUT_OF_TIME && tally->longest > 0 &&
                           child->seconds > fmax(OVERDUE_FACTOR * tally->longest, 1));
}

static bool record(Tally *tally, const Child *child, GError **error)
{
    Ledger *ledger = tally->experiment->ledger;
    g_autofree char *failure = child_failure(child);
    if (lacked_space(child, failure))
        return child_remove_folder(child, error) &&
               error_false(error, ERROR_INPUT,
                           "the disk was full during a launch of the side '%s', so that launch "
                           "does not count; make room, and go on with --resume",
                           child->arm->name);
    bool is_absent = child->end == CHILD_EXITED && WIFEXITED(child->status) &&
                     WEXITSTATUS(child->status) == SHELL_NOT_FOUND &&
                     ledger_launches(ledger, child->arm) == 0;
    if (is_absent)
        error_set(error, ERROR_INPUT, "its command was not found");
    if (is_absent || !ledger_record(ledger, child, failure, error)) {
        if (is_absent || error_is(*error, ERROR_EMPTY))
            show_errors(child);
        g_prefix_error(error, "the side '%s', whose files are in '%s': ", child->arm->name,
                       child->folder);
        return false;
    }
    tally->launches++;
    tally->seconds += child->seconds;
    if (!failure) {
        tally->longest = fmax(tally->longest, child->seconds);
        return child_remove_folder(child, error);
    }
    program_warn("it %s; its files are in '%s'", failure, child->folder);
    show_errors(child);
    return true;
}

static bool launch(Tally *tally, const Arm *arm, GError **error)
{
    const Experiment *experiment = tally->experiment;
    g_autofree char *folder =
        g_strdup_printf("%s/%u", tally->folder, experiment->ledger->dataset->runs->len + 1);
    double learnt = tally->longest > 0
                        ? fmax(LEAST_PATIENCE_SECONDS, PATIENCE_FACTOR * tally->longest)
                        : FIRST_PATIENCE_SECONDS;
    Child child = {arm, folder,
                   experiment->patience_seconds > 0 ? experiment->patience_seconds : learnt,
                   .limit_seconds = seconds_left(tally)};
    if (!child_run(&child, error))
        return false;
    return is_evidence(tally, &child) ? record(tally, &child, error)
                                      : child_remove_folder(&child, error);
}

static void announce(const Tally *tally, const GPtrArray *open, const Arm *arm)
{
    const Experiment *experiment = tally->experiment;
    int64_t most = 0;
    for (guint i = 0; i < open->len; i++)
        most += experiment->max_launches - ledger_launches(experiment->ledger, open->pdata[i]);
    double seconds = tally->launches ? (double)most * tally->seconds / tally->launches : INFINITY;
    seconds = fmin(seconds, seconds_left(tally));
    g_autofree char *span = isfinite(seconds) ? span_format(ceil(seconds)) : NULL;
    g_autofree char *left = span ? g_strdup_printf("; about %s left at most", span) : g_strdup("");
    program_say("%s: launch %u of at most %" G_GINT64_FORMAT "%s", arm->name,
                ledger_launches(experiment->ledger, arm) + 1, experiment->max_launches, left);
}

static guint fewest_launches(const Ledger *ledger, const GPtrArray *arms)
{
    guint fewest = G_MAXUINT;
    for (guint i = 0; i < arms->len; i++)
        fewest = MIN(fewest, ledger_launches(ledger, arms->pdata[i]));
    return fewest;
}

/* The Arms that need more launches. Looking from the first cycle on finds bad input early. */
static GPtrArray *find_open(Tally *tally, GError **error)
{
    const Experiment *experiment = tally->experiment;
    guint fewest = fewest_launches(experiment->ledger, experiment->arms);
    if (fewest > 0 && !ledger_has_cases(experiment->ledger)) {
        error_set(error, ERROR_INPUT,
                  "every side failed before it wrote a result that can be read; see '%s'",
                  tally->folder);
        return NULL;
    }
    g_autoptr(Analysis) analysis = fewest ? analysis_new(experiment->inquiry, error) : NULL;
    if (fewest && !analysis)
        return NULL;
    g_autoptr(GHashTable) names =
        fewest >= experiment->min_launches ? stopping_open_sides(analysis) : NULL;
    GPtrArray *open = g_ptr_array_new();
    for (guint i = 0; i < experiment->arms->len; i++) {
        Arm *arm = experiment->arms->pdata[i];
        if ((!names || g_hash_table_contains(names, arm->name)) &&
            ledger_launches(experiment->ledger, arm) < experiment->max_launches)
            g_ptr_array_add(open, arm);
    }
    if (open->len == 0)
        tally->why = names && g_hash_table_size(names) == 0 ? "the answer is firm"
                                                            : "--max-launches is reached";
    return open;
}

/* Those that are behind go first, so a cycle that was cut short is completed. */
static bool run_cycle(Tally *tally, const GPtrArray *open, GError **error)
{
    const Ledger *ledger = tally->experiment->ledger;
    guint cycle = fewest_launches(ledger, open);
    g_autoptr(GPtrArray) order = g_ptr_array_copy((GPtrArray *)open, NULL, NULL);
    arms_balance(order, cycle);
    for (guint i = order->len; i-- > 0;)
        if (ledger_launches(ledger, order->pdata[i]) > cycle)
            g_ptr_array_remove_index(order, i);
    if (tally->launches && order->len * tally->seconds / tally->launches > seconds_left(tally))
        tally->why = "another cycle would pass the time limit";
    for (guint i = 0; !tally->why && i < order->len; i++) {
        announce(tally, open, order->pdata[i]);
        if (!launch(tally, order->pdata[i], error))
            return false;
    }
    return true;
}

bool cycles_run(const Experiment *experiment, bool *is_interrupted, GError **error)
{
    g_autofree char *store =
        g_canonicalize_filename(lock_store_path(experiment->ledger->lock), NULL);
    g_autofree char *folder = g_strconcat(store, ".launches", NULL);
    g_autoptr(GTimer) timer = g_timer_new();
    Tally tally = {experiment, folder, .timer = timer};
    bool ok = child_hold_signals(error);
    while (ok && !tally.why) {
        g_autoptr(GPtrArray) open = find_open(&tally, error);
        ok = open && (tally.why || run_cycle(&tally, open, error));
    }
    g_rmdir(folder); /* unless it holds a failed launch */
    if (!ok)
        return false;
    g_autofree char *count = count_format(experiment->ledger->dataset->runs->len, "launch");
    program_say("stopping after %s, since %s", count, tally.why);
    *is_interrupted = tally.is_interrupted;
    return tally.is_interrupted || fewest_launches(experiment->ledger, experiment->arms) > 0 ||
           error_false(error, ERROR_INPUT,
                       "--time-limit came before each side had a launch; raise it, and --resume");
}
