#include "report/charts/axis.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Lets a value that is a tick but for rounding count as one. */
#define ROUNDING 1e-9

/* Beyond this, steps between ticks would overflow. No time, size or rate comes near. */
#define LARGEST 1e100

/* An endless row of round values: `step` apart, or on a logarithmic axis each of the `mantissas`
 * times every power of `step`. */
typedef struct {
    double step;
    const double *mantissas;
    long mantissa_count;
} Ladder;

static const double one[] = {1};
static const double one_three[] = {1, 3};
static const double one_two_five[] = {1, 2, 5};

static double rung(Ladder ladder, long index)
{
    if (!ladder.mantissas)
        return (double)index * ladder.step;
    long power = lround(floor((double)index / (double)ladder.mantissa_count));
    return ladder.mantissas[index - power * ladder.mantissa_count] *
           pow(ladder.step, (double)power);
}

/* The index of the last rung that is not above the value. */
static long rung_below(Ladder ladder, double value)
{
    if (!ladder.mantissas)
        return lround(floor(value / ladder.step + ROUNDING));
    long index = lround(floor(log(value) / log(ladder.step)) - 1) * ladder.mantissa_count;
    while (rung(ladder, index + 1) <= value * (1 + ROUNDING))
        index++;
    return index;
}

static bool is_on_rung(Ladder ladder, long index, double value)
{
    return fabs(rung(ladder, index) - value) <= ROUNDING * fabs(value);
}

static void label(Tick *tick, Unit unit)
{
    static const char *const times[] = {" ns", " µs", " ms", " s", NULL};
    static const char *const sizes[] = {" B", " KiB", " MiB", " GiB", " TiB", NULL};
    static const char *const percent[] = {"%", NULL};
    static const char *const plain[] = {"", NULL};
    const char *const *suffix = unit == UNIT_MICROSECONDS                     ? times
                                : unit == UNIT_BYTES                          ? sizes
                                : unit == UNIT_PERCENT || unit == UNIT_CHANGE ? percent
                                                                              : plain;
    double factor = unit == UNIT_BYTES ? 1024 : 1000;
    double value = fabs(tick->value) * (unit == UNIT_MICROSECONDS ? 1000 : 1);
    for (; suffix[1] && value >= factor * (1 - ROUNDING); suffix++)
        value /= factor;
    const char *sign = tick->value < 0 ? "−" : unit == UNIT_CHANGE && value > 0 ? "+" : "";
    g_snprintf(tick->text, sizeof tick->text, "%s%.8g%s", sign, value,
               value == 0 && suffix == times ? "" : *suffix);
}

/* Gives the axis that ladder's ticks, unless they are too many. */
static bool try_ladder(Axis *axis, Scale scale, Ladder ladder, size_t max_ticks)
{
    long first = rung_below(ladder, axis->low);
    long last = rung_below(ladder, axis->high);
    long first_inside = first + !is_on_rung(ladder, first, axis->low);
    bool tight = scale.tight && last > first_inside;
    if (tight)
        first = first_inside;
    else
        last += !is_on_rung(ladder, last, axis->high);
    if (last - first >= (long)max_ticks || !scale_holds(scale, rung(ladder, first)))
        return false;

    for (long index = first; index <= last; index++) {
        Tick *tick = &axis->ticks[axis->tick_count++];
        tick->value = rung(ladder, index);
        label(tick, scale.unit);
    }
    if (!tight) {
        axis->low = rung(ladder, first);
        axis->high = rung(ladder, last);
    }
    return true;
}

static bool is_whole(Unit unit)
{
    return unit == UNIT_COUNT || unit == UNIT_BYTES;
}

static bool try_even_steps(Axis *axis, Scale scale, size_t max_ticks)
{
    Ladder steps = {10, one_two_five, 3};
    double finest = (axis->high - axis->low) / (double)max_ticks;
    long first = rung_below(steps, is_whole(scale.unit) ? fmax(finest, 1) : finest);
    for (long index = first; index < first + 6; index++)
        if (try_ladder(axis, scale, (Ladder){.step = rung(steps, index)}, max_ticks))
            return true;
    return false;
}

static void use_powers(Axis *axis, Scale scale, size_t max_ticks)
{
    double base = is_whole(scale.unit) ? 2 : 10;
    if (base == 10 && (try_ladder(axis, scale, (Ladder){10, one_two_five, 3}, max_ticks) ||
                       try_ladder(axis, scale, (Ladder){10, one_three, 2}, max_ticks)))
        return;
    Ladder powers = {base, one, 1};
    if (try_ladder(axis, scale, powers, max_ticks))
        return;

    /* Ticks this far apart would leave much of the chart empty if the axis had to end on them. */
    if (!scale.tight) {
        axis->low = rung(powers, rung_below(powers, axis->low));
        axis->high = rung(powers, -rung_below(powers, 1 / axis->high));
        scale.tight = true;
    }
    do
        powers.step *= base;
    while (!try_ladder(axis, scale, powers, max_ticks));
}

bool scale_holds(Scale scale, double value)
{
    return fabs(value) <= LARGEST && (!scale.logarithmic || value >= 1 / LARGEST);
}

Axis axis_new(Scale scale, double least, double greatest, size_t max_ticks)
{
    Axis axis = {.logarithmic = scale.logarithmic, .low = least, .high = greatest};
    if (scale.from_zero) {
        axis.low = fmin(least, 0);
        axis.high = fmax(greatest, 0);
    }

    /* Equal or nearly equal values get some room, so that a trifle does not fill the chart. */
    double middle = (axis.low + axis.high) / 2;
    if (is_whole(scale.unit) && axis.low == axis.high) {
        axis.low = scale.logarithmic ? fmax(middle / 2, fmin(middle, 1)) : middle;
        axis.high = scale.logarithmic ? 2 * middle : middle + 1;
    } else if (scale.unit == UNIT_CHANGE && !scale.logarithmic && axis.high - axis.low < 2) {
        axis.low = fmin(axis.low, round(middle) - 1);
        axis.high = fmax(axis.high, round(middle) + 1);
    }
    if (!is_whole(scale.unit) && axis.high - axis.low <= 0.1 * fabs(middle)) {
        axis.low = middle - 0.05 * fabs(middle);
        axis.high = middle == 0 ? 1 : middle + 0.05 * fabs(middle);
    }

    bool narrow = !is_whole(scale.unit) && axis.high < 3 * axis.low;
    if ((scale.logarithmic && !narrow) || !try_even_steps(&axis, scale, max_ticks))
        use_powers(&axis, scale, max_ticks);

    /* No time falls by more than all of it. */
    if (scale.unit == UNIT_CHANGE && axis.low < -100 && least >= -100 && axis.tick_count > 2 &&
        axis.ticks[1].value == 0) {
        axis.low = -100;
        memmove(axis.ticks, axis.ticks + 1, --axis.tick_count * sizeof(Tick));
    }
    return axis;
}

double axis_fraction(const Axis *axis, double value)
{
    value = fmin(fmax(value, axis->low), axis->high);
    if (axis->logarithmic)
        return log(value / axis->low) / log(axis->high / axis->low);
    return (value - axis->low) / (axis->high - axis->low);
}
