#include "report/pages/parts/change_tiles.h"

#include "report/pages/parts/flags.h"

#include <math.h>

HeatMap change_tiles_new(const CaseKey *key, bool dense)
{
    return (HeatMap){key->bytes == NO_VALUE ? "mxnxk" : "size", dense,
                     g_array_new(false, false, sizeof(Tile))};
}

/* The colour is deepest at the largest change, or at twice the time if that is more. Noise stays
 * pale, so that the eye goes to what has a verdict. */
static double depth(const CaseResult *result, const Flag *flag, double largest_change)
{
    double size = result->ratio > 0 ? fabs(log(result->ratio)) / log(fmax(largest_change, 2)) : 0;
    return flag->is_alarm ? 0.2 + 0.8 * pow(fmin(size, 1), 0.7) : fmin(0.5 * size, 0.16);
}

static void label(Tile *tile, const CaseResult *result, const Flag *flag)
{
    double percent = round(100 * (result->ratio - 1));
    if (isnan(result->ratio))
        g_strlcpy(tile->text, flag->word, sizeof tile->text);
    else if (percent >= 100)
        g_snprintf(tile->text, sizeof tile->text, result->ratio < 9.95 ? "%.1fx" : "%.0fx",
                   result->ratio);
    else
        g_snprintf(tile->text, sizeof tile->text, percent == 0 ? "%.0f%%" : "%+.0f%%",
                   percent + 0.0);
}

void change_tiles_add(HeatMap *map, const char *row, const PageContext *context,
                      const CaseResult *result)
{
    const Flag *flag = verdict_flag(context->view, result->verdict);
    g_autofree char *size = case_key_size_text(&result->key);
    double strength = depth(result, flag, context->report->largest_change);
    Colour hue = isnan(result->ratio) ? flag->colour
                 : result->ratio > 1  ? COLOUR_RED
                                      : COLOUR_GREEN;
    Tile tile = {.row = intern(row),
                 .column = intern(size),
                 .order = {result->key.bytes, result->key.m, result->key.n, result->key.k},
                 .fill = colour_blend(COLOUR_PANEL, hue, strength),
                 .ink = strength > 0.68  ? COLOUR_WHITE
                        : flag->is_alarm ? COLOUR_INK
                                         : COLOUR_MUTED,
                 .marker = result->verdict == VERDICT_NOT_SLOWER ? MARKER_NONE : flag->marker};
    if (map->dense && !flag->is_alarm)
        tile.ink = COLOUR_RULE;
    label(&tile, result, flag);
    g_array_append_val(map->tiles, tile);
}
