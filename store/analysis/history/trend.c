#include "store/analysis/history/trend.h"

#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>
#include <string.h>

#define FALSE_ALARM_RATE 0.05

/* As in the decision rule: no launch repeats better than the first, and with nothing to go on a
 * noisy machine is assumed. */
#define LEAST_NOISE 0.005
#define UNKNOWN_NOISE 0.07

/* The typical noise counts for this many degrees of freedom, and a median of differences for
 * about half of one for each difference. */
#define TYPICAL_FREEDOM 6.0
#define FREEDOM_PER_RUN 0.5

/* A normal distribution's standard deviation over its median absolute deviation. */
#define MAD_TO_DEVIATION 1.4826

#define SPIKE_DEVIATIONS 3.0
#define SPIKE_ALLOWANCE 1.5

/* The median of this many runs hides a level of one or two. */
#define WINDOW 5

/* Running totals over the first runs, from which any piece's fit follows at once. */
typedef struct {
    double time, square, moment;
} Sums;

typedef struct {
    size_t start, end;
    double mean, slope;
    double cost;
} Piece;

double trend_noise(const double *times, size_t count)
{
    if (count < TREND_MIN_RUNS)
        return NAN;
    g_autofree double *differences = g_new(double, count - 1);
    for (size_t i = 1; i < count; i++)
        differences[i - 1] = times[i] - times[i - 1];
    double slope = median_of(differences, count - 1);
    for (size_t i = 0; i + 1 < count; i++)
        differences[i] = fabs(differences[i] - slope);
    return MAD_TO_DEVIATION * median_of(differences, count - 1) / G_SQRT2;
}

/* The case's own noise, raised toward the typical if it is less: few runs can agree by luck. */
static double assumed_noise(const double *times, size_t count, TrendSettings settings,
                            double *freedom)
{
    double own = trend_noise(times, count);
    double own_freedom = isnan(own) ? 0 : FREEDOM_PER_RUN * (double)(count - 1);
    double typical = isnan(settings.typical_noise) ? UNKNOWN_NOISE : settings.typical_noise;
    double squares =
        (isnan(own) ? 0 : own_freedom * own * own) + TYPICAL_FREEDOM * typical * typical;
    *freedom = own_freedom + TYPICAL_FREEDOM;
    return fmax(fmax(sqrt(squares / *freedom), own), LEAST_NOISE);
}

/* How far a run lies outside its two neighbours; negative if it is between them. */
static double excursion(double before, double time, double after)
{
    return fmax(time - fmax(before, after), fmin(before, after) - time);
}

double trend_largest_spike(const double *times, size_t count)
{
    double largest = 0;
    for (size_t i = 1; i + 1 < count; i++)
        largest = fmax(largest, excursion(times[i - 1], times[i], times[i + 1]));
    return largest;
}

/* A run that is far from both its neighbours takes their level. Returns how many did. */
static size_t level_spikes(double *times, size_t count, double far)
{
    size_t spikes = 0;
    for (size_t i = 1; i + 1 < count; i++) {
        if (excursion(times[i - 1], times[i], times[i + 1]) <= far)
            continue;
        double low = fmin(times[i - 1], times[i + 1]);
        double high = fmax(times[i - 1], times[i + 1]);
        times[i] = high - low > far ? CLAMP(times[i], low, high) : (low + high) / 2;
        spikes++;
    }
    return spikes;
}

/* Spikes also fall side by side, or on the first or last run, where they look like a new level.
 * So a level of one or two runs must be further out than a spike could be. A launch is slow by
 * accident far more often than fast, so a slow first run never counts. */
static size_t level_short_stretches(double *times, size_t count, double far, double beyond_spikes)
{
    g_autofree double *original = g_memdup2(times, count * sizeof *times);
    size_t spikes = 0;
    for (size_t i = 0; i < count && count >= WINDOW; i++) {
        double window[WINDOW];
        memcpy(window, &original[MIN(i - MIN(i, WINDOW / 2), count - WINDOW)], sizeof window);
        double level = median_of(window, WINDOW);
        double distance = fabs(original[i] - level);
        bool is_slow_start = i == 0 && original[0] - fmax(original[1], level) > far;
        if (is_slow_start || (distance > far && distance <= beyond_spikes)) {
            times[i] = level;
            spikes++;
        }
    }
    return spikes;
}

static double middle(Piece piece)
{
    return (double)(piece.start + piece.end - 1) / 2;
}

/* The cheaper of a level and a line: squared error, plus `price` for the piece and for a slope. */
static Piece fit(const Sums *sums, size_t start, size_t end, double price)
{
    Piece piece = {.start = start, .end = end};
    double count = (double)(end - start);
    double total = sums[end].time - sums[start].time;
    piece.mean = total / count;
    piece.cost = sums[end].square - sums[start].square - total * piece.mean + price;
    if (end - start < TREND_MIN_RUNS)
        return piece;

    double covariance = sums[end].moment - sums[start].moment - middle(piece) * total;
    double slope = covariance / (count * (count * count - 1) / 12);
    if (slope * covariance > price) {
        piece.slope = slope;
        piece.cost -= slope * covariance - price;
    }
    return piece;
}

/* Optimal partitioning: element i is the last piece of the cheapest way to cut the first i runs. */
static Piece *partition(const double *times, size_t count, double price)
{
    g_autofree Sums *sums = g_new0(Sums, count + 1);
    for (size_t i = 0; i < count; i++)
        sums[i + 1] = (Sums){sums[i].time + times[i], sums[i].square + times[i] * times[i],
                             sums[i].moment + (double)i * times[i]};
    Piece *best = g_new0(Piece, count + 1);
    for (size_t end = 1; end <= count; end++) {
        for (size_t start = 0; start < end; start++) {
            Piece piece = fit(sums, start, end, price);
            piece.cost += best[start].cost;
            if (start == 0 || piece.cost < best[end].cost)
                best[end] = piece;
        }
    }
    return best;
}

static double fitted_at(Piece piece, size_t index)
{
    return piece.mean + piece.slope * ((double)index - middle(piece));
}

static void describe(Trend *trend, const Piece *best, size_t count, double limit)
{
    double stepped = 0;
    for (size_t end = count; end > 0; end = best[end].start) {
        Piece piece = best[end];
        for (size_t i = piece.start; i < end; i++)
            trend->fitted[i] = fitted_at(piece, i);
        if (piece.start == 0)
            break;
        Piece before = best[piece.start];
        double jump = fitted_at(piece, piece.start) - fitted_at(before, piece.start - 1);
        if (fabs(jump) > limit) {
            TrendStep step = {piece.start, exp(jump),
                              end - piece.start == 1 || before.end - before.start == 1};
            g_array_prepend_val(trend->steps, step);
            stepped += jump;
        }
    }
    double change = trend->fitted[count - 1] - trend->fitted[0];
    trend->ratio = exp(change);
    trend->drift = fabs(change - stepped) > limit ? exp(change - stepped) : 1;
}

Trend *trend_find(const double *times, size_t count, TrendSettings settings)
{
    double freedom;
    double noise = assumed_noise(times, count, settings, &freedom);
    double searches = 2.0 * (double)count * (double)settings.case_count;
    double margin = noise * student_critical(FALSE_ALARM_RATE / searches, freedom);
    double limit = log1p(settings.threshold);

    Trend *trend = g_new(Trend, 1);
    *trend = (Trend){.fitted = g_new0(double, count),
                     .steps = g_array_new(false, false, sizeof(TrendStep)),
                     .detectable = exp(fmax(limit, 2 * margin / sqrt((double)count)))};
    g_autofree double *smooth = g_memdup2(times, count * sizeof *times);
    trend->spikes = level_spikes(smooth, count, SPIKE_DEVIATIONS * noise);
    trend->spikes += level_short_stretches(smooth, count, SPIKE_DEVIATIONS * noise,
                                           SPIKE_ALLOWANCE * settings.largest_spike);
    trend->ends_slow = times[count - 1] - smooth[count - 1] > limit;
    g_autofree Piece *best = partition(smooth, count, margin * margin);
    describe(trend, best, count, limit);
    return trend;
}

void trend_free(Trend *trend)
{
    g_free(trend->fitted);
    g_array_unref(trend->steps);
    g_free(trend);
}
