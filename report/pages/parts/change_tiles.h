/* Cases as tiles of a heat map, coloured by their change. */
#pragma once

#include "report/charts/heat_map.h"
#include "report/pages/parts/page.h"

/* Beyond this many in all, tiles are too small for text. */
#define MAX_LABELLED_TILES 720

/* A map whose columns are sizes like this case's. Free its tiles with g_array_unref. */
HeatMap change_tiles_new(const CaseKey *key, bool dense);

void change_tiles_add(HeatMap *map, const char *row, const PageContext *context,
                      const CaseResult *result);

/* No line breaks between a mark and its word. */
#define CHANGE_TILES_KEY                                                                                \
    "Change in time: orange is slower and green faster, the deeper the larger. "                        \
    "▲\u00A0regressed, △\u00A0suspect, ▼\u00A0improved, ○\u00A0inconclusive, ✖\u00A0failed, " \
    "■\u00A0missing. A change with no mark is shown not to be a slowdown."
