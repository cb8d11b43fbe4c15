#include "store/analysis/contest.h"

#include "store/analysis/comparison/rule.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

#define NEARBY_CONTESTS 7 /* on each side */
#define MAX_RIVALS 8      /* the fastest, against which the others are tested */
#define LEAST_SPREAD 0.005
#define MAX_PRIOR_WEIGHT 4

/* A launch is slow as a whole beyond both of these. */
#define SLOW_LAG 0.03
#define SLOW_DEVIATIONS 4

/* What one launch cannot show: how far a case strays in the next, and how far a whole launch. */
#define ASSUMED_CASE_SPREAD 0.02
#define ASSUMED_LAUNCH_SPREAD 0.05
#define ASSUMED_FREEDOM 8
#define STEP_TO_SPREAD 1.5 /* 1 / 0.6745, for two entrants with normal noise */

typedef struct {
    const Run *run;
    double log_time;
} Point;

/* One entrant's launches. */
typedef struct {
    const Contest *contest;
    Entrant *entrant;
    GArray *points;
    double variance; /* between them, or between the rounds of the only one */
    double lead;     /* its log time, less the mean of its contest's */
} Sample;

#define point_at(points, index) g_array_index(points, Point, index)
#define sample_at(samples, index) (&g_array_index(samples, Sample, index))

static void contest_free(gpointer data)
{
    Contest *contest = data;
    g_array_unref(contest->entrants);
    g_ptr_array_unref(contest->failed);
    g_free(contest);
}

GPtrArray *contests_new(void)
{
    return g_ptr_array_new_with_free_func(contest_free);
}

Contest *contests_add(GPtrArray *contests, const CaseKey *key)
{
    Contest *contest = g_new(Contest, 1);
    *contest = (Contest){*key, g_array_new(FALSE, FALSE, sizeof(Entrant)), g_ptr_array_new()};
    g_ptr_array_add(contests, contest);
    return contest;
}

void contest_enter(Contest *contest, const char *name, const CaseResult *result)
{
    const Launch *newest = side_newest(&result->candidate);
    if (result->verdict == VERDICT_FAILED)
        g_ptr_array_add(contest->failed, (gpointer)name);
    else if (result->key.bytes != 0 && newest)
        g_array_append_vals(
            contest->entrants,
            &(Entrant){name, result, .disturbed = result->candidate.use == USE_AS_BOUND}, 1);
}

static Statistic common_statistic(const Contest *contest)
{
    for (guint i = 0; i < contest->entrants->len; i++)
        if (contest_entrant(contest, i)->result->uses_means)
            return STATISTIC_MEAN;
    return STATISTIC_MEDIAN;
}

static Sample sample_of(const Contest *contest, Entrant *entrant, Statistic statistic)
{
    Sample sample = {contest, entrant, .points = g_array_new(FALSE, FALSE, sizeof(Point))};
    const CaseSide *side = &entrant->result->candidate;
    for (const Launch *launch = side->launches; launch < side->launches + side->count; launch++) {
        double time_us = launch_time_us(launch->run_case, statistic);
        Point point = {launch->run, log(time_us > 0 ? time_us : launch->time_us)};
        if (launch_is_timed(launch))
            g_array_append_val(sample.points, point);
    }
    return sample;
}

static void sample_clear(gpointer sample)
{
    g_array_unref(((Sample *)sample)->points);
}

static GArray *logs_of(const GArray *points)
{
    GArray *logs = values_new();
    for (guint i = 0; i < points->len; i++)
        values_add(logs, point_at(points, i).log_time);
    return logs;
}

/* Maps each Run to how far its times lie above their samples' medians. */
static GHashTable *lags_of(const GArray *samples)
{
    GHashTable *lags = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < samples->len; i++) {
        const GArray *points = sample_at(samples, i)->points;
        g_autoptr(GArray) logs = logs_of(points);
        double median = values_median(logs);
        for (guint j = 0; points->len > 1 && j < points->len; j++) {
            const Point *point = &point_at(points, j);
            if (!g_hash_table_contains(lags, point->run))
                g_hash_table_insert(lags, (gpointer)point->run, values_new());
            values_add(g_hash_table_lookup(lags, point->run), point->log_time - median);
        }
    }
    return lags;
}

/* The Runs that were slow as a whole, among the samples of all entrants. */
static GHashTable *find_slow_runs(const GArray *samples)
{
    g_autoptr(GHashTable) lags = lags_of(samples);
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_autoptr(GArray) medians = values_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, lags);
    for (gpointer run = NULL, own = NULL; g_hash_table_iter_next(&each, &run, &own);) {
        if (((const GArray *)own)->len < LAUNCHES_FOR_A_FIRM_VERDICT)
            continue;
        g_ptr_array_add(runs, run);
        values_add(medians, values_median(own));
    }
    g_autoptr(GArray) scratch = g_array_copy(medians);
    double limit =
        fmax(SLOW_LAG, SLOW_DEVIATIONS * robust_deviation(values_data(scratch), scratch->len));
    GHashTable *slow = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < runs->len; i++)
        if (value_at(medians, i) > limit)
            g_hash_table_add(slow, runs->pdata[i]);
    return slow;
}

static double variance_of(const GArray *logs)
{
    return logs->len > 1 ? sum_of_squares(values_data(logs), logs->len) / (logs->len - 1) : 0;
}

static void summarise(Sample *sample, GHashTable *slow_runs)
{
    GArray *points = sample->points;
    for (guint i = points->len; i-- > 0 && points->len > LAUNCHES_FOR_A_FIRM_VERDICT;)
        if (g_hash_table_contains(slow_runs, point_at(points, i).run))
            g_array_remove_index(points, i);
    g_autoptr(GArray) logs = logs_of(points);
    const CaseResult *result = sample->entrant->result;
    bool is_exact = points->len == result->candidate.used &&
                    common_statistic(sample->contest) == case_statistic(result);
    sample->entrant->launches = points->len;
    sample->entrant->time_us =
        is_exact ? result->candidate.time_us : exp(mean_of(values_data(logs), logs->len));
    if (points->len == 1) {
        const RunCase *run_case = side_newest(&result->candidate)->run_case;
        g_array_set_size(logs, 0);
        for (guint i = 0; i < run_case->measurements->len; i++)
            if (measurement_time_us(run_case_at(run_case, i)) > 0)
                values_add(logs, log(measurement_time_us(run_case_at(run_case, i))));
    }
    sample->variance = variance_of(logs);
}

/* What a launch's cases share is not averaged away by looking at more of them. */
static double own_share_of_noise(const GPtrArray *nearby)
{
    g_autoptr(GArray) copies = g_array_new(FALSE, FALSE, sizeof(Sample));
    for (guint i = 0; i < nearby->len; i++)
        g_array_append_vals(copies, nearby->pdata[i], 1);
    g_autoptr(GHashTable) lags = lags_of(copies);
    double own = 0;
    double all = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, lags);
    for (gpointer data = NULL; g_hash_table_iter_next(&each, NULL, &data);) {
        const GArray *lag = data;
        own += sum_of_squares(values_data(lag), lag->len);
        for (guint i = 0; i < lag->len; i++)
            all += value_at(lag, i) * value_at(lag, i);
    }
    return all > 0 ? own / all : 1;
}

/* Its own variance is shrunk toward its neighbours', as in a comparison. */
static void estimate_from_launches(const Sample *sample, const GPtrArray *nearby)
{
    g_autoptr(GArray) variances = values_new();
    for (guint i = 0; i < nearby->len; i++) {
        const Sample *other = nearby->pdata[i];
        if (other->points->len > 1)
            values_add(variances, variance_unbias(other->variance, other->points->len - 1));
    }
    double count = sample->points->len;
    double weight = fmin(MAX_PRIOR_WEIGHT, (count - 1) * (variances->len - 1)) *
                    pow(own_share_of_noise(nearby), 2);
    double variance =
        ((count - 1) * sample->variance + weight * values_median(variances)) / (count - 1 + weight);
    sample->entrant->log_error = fmax(sqrt(variance), LEAST_SPREAD) / sqrt(count);
    sample->entrant->freedom = count - 1 + weight;
}

static bool is_one_launch(const Contest *contest)
{
    const Run *first = side_newest(&contest_entrant(contest, 0)->result->candidate)->run;
    for (guint i = 1; i < contest->entrants->len; i++)
        if (side_newest(&contest_entrant(contest, i)->result->candidate)->run != first)
            return false;
    return true;
}

/* A real lead is alike at like sizes, so what sets neighbours apart is noise. */
static void estimate_from_neighbours(const Sample *sample, const GPtrArray *nearby)
{
    g_autoptr(GArray) steps = values_new();
    for (guint i = 1; i < nearby->len; i++) {
        const Sample *pair[] = {nearby->pdata[i - 1], nearby->pdata[i]};
        if (!(key_differences(&pair[0]->contest->key, &pair[1]->contest->key) & PARTS_BUT_SIZE))
            values_add(steps, fabs(pair[1]->lead - pair[0]->lead));
    }
    double spread = steps->len > NEARBY_CONTESTS / 2 ? STEP_TO_SPREAD * values_median(steps) : 0;
    sample->entrant->log_error =
        hypot(fmax(spread, sqrt(sample->variance)),
              is_one_launch(sample->contest) ? ASSUMED_CASE_SPREAD : ASSUMED_LAUNCH_SPREAD);
    sample->entrant->freedom = ASSUMED_FREEDOM;
}

static void estimate_errors(const GPtrArray *own)
{
    g_autoptr(GPtrArray) nearby = g_ptr_array_new();
    for (guint i = 0; i < own->len; i++) {
        g_ptr_array_set_size(nearby, 0);
        for (guint j = i - MIN(i, NEARBY_CONTESTS); j < MIN(own->len, i + NEARBY_CONTESTS + 1); j++)
            g_ptr_array_add(nearby, own->pdata[j]);
        const Sample *sample = own->pdata[i];
        (sample->points->len > 1 ? estimate_from_launches : estimate_from_neighbours)(sample,
                                                                                      nearby);
    }
}

static int fastest_first(gconstpointer first, gconstpointer second)
{
    const Entrant *a = first;
    const Entrant *b = second;
    if (a->failed != b->failed)
        return a->failed - b->failed;
    return a->time_us != b->time_us ? (a->time_us > b->time_us) - (a->time_us < b->time_us)
                                    : text_compare(a->name, b->name);
}

/* Welch and Satterthwaite's. */
static double joint_freedom(const Entrant *a, const Entrant *b)
{
    return pow(hypot(a->log_error, b->log_error), 4) /
           (pow(a->log_error, 4) / a->freedom + pow(b->log_error, 4) / b->freedom);
}

static void judge(Contest *contest)
{
    g_array_sort(contest->entrants, fastest_first);
    guint count = contest->entrants->len;
    for (guint i = 0; i < count; i++) {
        Entrant *entrant = contest_entrant(contest, i);
        const Entrant *fastest = contest_entrant(contest, 0);
        double reach = i == 0 ? 0
                              : student_critical(SIGNIFICANCE, joint_freedom(entrant, fastest)) *
                                    hypot(entrant->log_error, fastest->log_error);
        entrant->ratio = entrant->time_us / fastest->time_us;
        entrant->ratio_low = entrant->ratio * exp(-reach);
        entrant->ratio_high = entrant->ratio * exp(reach);
        entrant->p_beaten = !entrant->failed;
        for (guint j = 0; j < MIN(i, MAX_RIVALS) && !entrant->disturbed; j++) {
            const Entrant *rival = contest_entrant(contest, j);
            double t = log(entrant->time_us / rival->time_us) /
                       hypot(entrant->log_error, rival->log_error);
            entrant->p_beaten = fmin(entrant->p_beaten,
                                     (count - 1) * student_tail(t, joint_freedom(entrant, rival)));
        }
    }
}

static GArray *samples_of(const GPtrArray *contests)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(Sample));
    g_array_set_clear_func(samples, sample_clear);
    for (guint i = 0; i < contests->len; i++) {
        const Contest *contest = contests->pdata[i];
        Statistic statistic = common_statistic(contest);
        for (guint j = 0; j < contest->entrants->len; j++) {
            Sample sample = sample_of(contest, contest_entrant(contest, j), statistic);
            g_array_append_val(samples, sample);
        }
    }
    g_autoptr(GHashTable) slow_runs = find_slow_runs(samples);
    for (guint i = 0; i < samples->len; i++)
        summarise(sample_at(samples, i), slow_runs);
    return samples;
}

void contests_decide(GPtrArray *contests)
{
    g_autoptr(GArray) samples = samples_of(contests);
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < samples->len; i++) {
        Sample *sample = sample_at(samples, i);
        const GArray *rivals = sample->contest->entrants;
        for (guint j = 0; j < rivals->len; j++)
            sample->lead +=
                log(sample->entrant->time_us / contest_entrant(sample->contest, j)->time_us) /
                rivals->len;
        gpointer name = (gpointer)sample->entrant->name;
        if (!g_hash_table_contains(by_name, name))
            g_hash_table_insert(by_name, name, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_name, name), sample);
    }
    GHashTableIter names;
    g_hash_table_iter_init(&names, by_name);
    for (gpointer own = NULL; g_hash_table_iter_next(&names, NULL, &own);)
        estimate_errors(own);
    for (guint i = 0; i < contests->len; i++)
        judge(contests->pdata[i]);
}

/* A launch moves all of its cases at once, so its residuals are summed before they are squared. */
static Entrant combine(const GPtrArray *contests, const GArray *samples, const char *name)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) counts = values_new();
    double log_time = 0;
    double assumed = 0;
    bool disturbed = false;
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = sample_at(samples, i);
        if (sample->entrant->name != name)
            continue;
        disturbed |= sample->entrant->disturbed;
        double count = sample->points->len;
        double mean = log(sample->entrant->time_us);
        values_add(counts, count);
        log_time += mean / contests->len;
        assumed += count > 1 ? 0 : sample->entrant->log_error / contests->len;
        for (guint j = 0; count > 1 && j < sample->points->len; j++) {
            const Point *point = &point_at(sample->points, j);
            if (!g_hash_table_contains(sums, point->run))
                g_hash_table_insert(sums, (gpointer)point->run, g_new0(double, 1));
            *(double *)g_hash_table_lookup(sums, point->run) +=
                (point->log_time - mean) / sqrt(count * (count - 1)) / contests->len;
        }
    }
    double variance = assumed * assumed;
    GHashTableIter runs;
    g_hash_table_iter_init(&runs, sums);
    for (gpointer sum = NULL; g_hash_table_iter_next(&runs, NULL, &sum);)
        variance += pow(*(double *)sum, 2);
    double launches = floor(values_median(counts));
    return (Entrant){.name = name,
                     .time_us = exp(log_time),
                     .launches = (size_t)launches,
                     .disturbed = disturbed,
                     .log_error = fmax(sqrt(variance), LEAST_SPREAD / sqrt(launches)),
                     .freedom = launches > 1 ? launches - 1 : ASSUMED_FREEDOM};
}

Contest *contests_combine(const GPtrArray *contests, const GPtrArray *names, GHashTable *failed,
                          GPtrArray *into)
{
    g_autoptr(GPtrArray) copies = contests_new();
    for (guint i = 0; i < contests->len; i++) {
        const Contest *contest = contests->pdata[i];
        g_array_append_vals(contests_add(copies, &contest->key)->entrants, contest->entrants->data,
                            contest->entrants->len);
    }
    g_autoptr(GArray) samples = samples_of(copies);
    CaseKey blank = case_key_blank();
    Contest *overall = contests_add(into, &blank);
    for (guint i = 0; i < names->len; i++) {
        Entrant entrant = combine(contests, samples, names->pdata[i]);
        entrant.failed = g_hash_table_contains(failed, entrant.name);
        g_array_append_val(overall->entrants, entrant);
    }
    judge(overall);
    return overall;
}

const Entrant *contest_find(const Contest *contest, const char *name)
{
    for (guint i = 0; i < contest->entrants->len; i++)
        if (contest_entrant(contest, i)->name == name)
            return contest_entrant(contest, i);
    return NULL;
}

GPtrArray *contest_best(const Contest *contest)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < contest->entrants->len; i++)
        if (entrant_is_best(contest_entrant(contest, i)))
            g_ptr_array_add(names, (gpointer)contest_entrant(contest, i)->name);
    return names;
}

double contest_best_us(const Contest *contest)
{
    return contest->entrants->len ? contest_entrant(contest, 0)->time_us : NAN;
}
