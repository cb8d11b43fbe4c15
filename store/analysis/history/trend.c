#include "store/analysis/history/trend.h"

#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

/* With nothing to go on, a noisy machine is assumed. */
#define UNKNOWN_NOISE 0.07

/* Degrees of freedom: of a borrowed noise, and of a median of differences. */
#define BORROWED_FREEDOM 6.0
#define LEAST_FREEDOM 2.0
#define FREEDOM_PER_NIGHT 0.5

#define SPIKE_DEVIATIONS 3.0

/* The median of this many nights hides a level of one or two. */
#define WINDOW 5

/* Partitioning takes the square of this. */
#define MAX_CUTS 256

/* Running totals over the first nights, from which any piece's fit follows at once. */
typedef struct {
    double value, square, moment;
} Sums;

typedef struct {
    size_t start, end;
    double mean, slope;
    double cost;
} Piece;

double trend_noise(const double *values, size_t count)
{
    if (count < TREND_MIN_NIGHTS)
        return NAN;
    g_autofree double *differences = g_new(double, count - 1);
    for (size_t i = 1; i < count; i++)
        differences[i - 1] = values[i] - values[i - 1];
    return robust_deviation(differences, count - 1) / G_SQRT2;
}

/* At either end the window is lopsided, and would hide a new level that two nights agree on. */
static double level_around(const double *values, size_t count, size_t index)
{
    double window[WINDOW];
    memcpy(window, &values[MIN(index - MIN(index, WINDOW / 2), count - WINDOW)], sizeof window);
    double level = median_of(window, WINDOW);
    const double *end = index < 2 ? values : index + 2 >= count ? &values[count - 2] : NULL;
    return end ? CLAMP(level, fmin(end[0], end[1]), fmax(end[0], end[1])) : level;
}

/* A launch is slow by accident far more often than fast, so a slow first night never counts. */
static void level_spikes(Trend *trend, const double *values, double noise)
{
    size_t count = trend->count;
    for (size_t i = 0; i < count; i++) {
        double level = count >= WINDOW ? level_around(values, count, i) : values[i];
        double distance = values[i] - level;
        bool may_be_new = (i == 0 && -distance > trend->end_margin) ||
                          (i + 1 == count && fabs(distance) > trend->end_margin);
        bool is_spike = fabs(distance) > SPIKE_DEVIATIONS * noise && !may_be_new;
        trend->levelled[i] = is_spike ? level : values[i];
    }
}

static Sums *sums_of(const double *values, size_t count)
{
    Sums *sums = g_new0(Sums, count + 1);
    for (size_t i = 0; i < count; i++)
        sums[i + 1] = (Sums){sums[i].value + values[i], sums[i].square + values[i] * values[i],
                             sums[i].moment + (double)i * values[i]};
    return sums;
}

static double middle(Piece piece)
{
    return (double)(piece.start + piece.end - 1) / 2;
}

/* The cheaper of a level and a line: squared error, plus `price` for a slope. */
static Piece fit(const Sums *sums, size_t start, size_t end, double price)
{
    Piece piece = {.start = start, .end = end};
    double count = (double)(end - start);
    double total = sums[end].value - sums[start].value;
    piece.mean = total / count;
    piece.cost = sums[end].square - sums[start].square - total * piece.mean;
    if (end - start < TREND_MIN_NIGHTS)
        return piece;

    double covariance = sums[end].moment - sums[start].moment - middle(piece) * total;
    double slope = covariance / (count * (count * count - 1) / 12);
    if (slope * covariance > price) {
        piece.slope = slope;
        piece.cost -= slope * covariance - price;
    }
    return piece;
}

static void fill(double *fitted, Piece piece)
{
    for (size_t i = piece.start; i < piece.end; i++)
        fitted[i] = piece.mean + piece.slope * ((double)i - middle(piece));
}

static size_t best_cut(const Sums *sums, size_t start, size_t end, double price, double *cost)
{
    size_t best = start + 1;
    *cost = INFINITY;
    for (size_t cut = start + 1; cut < end; cut++) {
        double both = fit(sums, start, cut, price).cost + fit(sums, cut, end, price).cost;
        if (both < *cost) {
            *cost = both;
            best = cut;
        }
    }
    return best;
}

/* The best cuts of overlapping stretches of every length, with 0 and `count` around them. */
static GArray *candidate_cuts(const Sums *sums, size_t count, double price)
{
    g_autofree double *gains = g_new0(double, count + 1);
    for (size_t length = count; length >= 2; length /= 2)
        for (size_t from = 0; from + length < count + length / 2; from += length / 2) {
            size_t start = MIN(from, count - length);
            double cost = 0;
            size_t cut = best_cut(sums, start, start + length, INFINITY, &cost);
            gains[cut] = fmax(gains[cut], fit(sums, start, start + length, INFINITY).cost - cost);
        }
    g_autofree double *sorted = g_memdup2(gains, count * sizeof *gains);
    sort_values(sorted, count);
    double least = fmax(price / 3, count > MAX_CUTS ? sorted[count - MAX_CUTS] : 0);
    GArray *cuts = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i <= count; i++)
        if (i == 0 || i == count || gains[i] > least)
            g_array_append_val(cuts, i);
    return cuts;
}

/* The median of the cut's likelihood, which is nearer the truth than its peak. */
static size_t date_cut(const Sums *sums, size_t start, size_t end, double price, double noise)
{
    double least = 0;
    size_t best = best_cut(sums, start, end, price, &least);
    size_t first = MAX(best, start + 1 + WINDOW) - WINDOW;
    double masses[2 * WINDOW + 1];
    size_t count = MIN(G_N_ELEMENTS(masses), end - first);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double cost =
            fit(sums, start, first + i, price).cost + fit(sums, first + i, end, price).cost;
        masses[i] = total += exp((least - cost) / (2 * noise * noise));
    }
    size_t i = 0;
    while (i + 1 < count && masses[i] < total / 2)
        i++;
    return first + i;
}

/* The cheapest choice of the candidates, each of which costs `price`. */
static void choose_cuts(Trend *trend, const Sums *sums, double price, double noise)
{
    g_autoptr(GArray) candidates = candidate_cuts(sums, trend->count, price);
    const size_t *at = &g_array_index(candidates, size_t, 0);
    g_autofree double *costs = g_new0(double, candidates->len);
    g_autofree guint *previous = g_new0(guint, candidates->len);
    for (guint end = 1; end < candidates->len; end++)
        for (guint start = 0; start < end; start++) {
            double cost = costs[start] + price + fit(sums, at[start], at[end], price).cost;
            if (start == 0 || cost < costs[end]) {
                costs[end] = cost;
                previous[end] = start;
            }
        }
    memset(trend->cuts, 0, trend->count * sizeof *trend->cuts);
    size_t end = trend->count;
    for (guint i = previous[candidates->len - 1]; i > 0; i = previous[i]) {
        size_t cut = date_cut(sums, at[previous[i]], end, price, noise);
        fill(trend->fitted, fit(sums, cut, end, price));
        trend->cuts[cut] = true;
        end = cut;
    }
    fill(trend->fitted, fit(sums, 0, end, price));
}

/* Gives the deviation that the fit leaves. */
static double fit_with(Trend *trend, const double *values, double noise, double critical)
{
    trend->margin = noise * critical;
    trend->end_margin = fmax(trend->end_margin, trend->margin);
    level_spikes(trend, values, noise);
    g_autofree Sums *sums = sums_of(trend->levelled, trend->count);
    choose_cuts(trend, sums, trend->margin * trend->margin, noise);
    double squares = 0;
    size_t pieces = 1;
    for (size_t i = 0; i < trend->count; i++) {
        squares += pow(trend->levelled[i] - trend->fitted[i], 2);
        pieces += trend->cuts[i];
    }
    return trend->count > pieces ? sqrt(squares / (double)(trend->count - pieces)) : 0;
}

Trend *trend_find(const double *values, size_t count, Peers peers, double chance)
{
    double own = trend_noise(values, count);
    double noise = fmax(fmax(own, peers.noise), isnan(own) ? UNKNOWN_NOISE : LEAST_NOISE);
    double freedom = (isnan(own) ? 0 : FREEDOM_PER_NIGHT * (double)(count - 1)) +
                     (isnan(own) || !isnan(peers.noise) ? BORROWED_FREEDOM : LEAST_FREEDOM);
    double critical = student_critical(chance / (double)count / 2, freedom);

    Trend *trend = g_new(Trend, 1);
    *trend = (Trend){count, g_new0(double, count), g_new0(double, count),
                     .cuts = g_new0(bool, count), .end_margin = peers.spike};
    double left = fit_with(trend, values, noise, critical);
    if (left > noise)
        fit_with(trend, values, left, critical);
    return trend;
}

void trend_free(Trend *trend)
{
    g_free(trend->levelled);
    g_free(trend->fitted);
    g_free(trend->cuts);
    g_free(trend);
}

void trend_refit(const double *values, size_t count, const bool *cuts, const double *moves,
                 double *fitted)
{
    g_autofree Sums *sums = sums_of(values, count);
    bool slopes = false;
    for (size_t start = 0, end = 1; end <= count; end++) {
        if (end < count && !cuts[end]) {
            slopes |= moves[end] != 0;
            continue;
        }
        fill(fitted, fit(sums, start, end, slopes ? 0 : INFINITY));
        start = end;
        slopes = false;
    }
}
