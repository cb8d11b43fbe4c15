/* --outliers, as docs/decision-rule.md states it. */
#pragma once

#include "store/analysis/fleet/fleet.h"
#include "store/analysis/inquiry.h"
#include "store/analysis/selection.h"

/* Appends a Fleet for each --within value and cluster. `runs` is an array of SelectedRun. It fails
 * if no fleet has enough in common to single anything out. */
bool outliers_find(const Selection *selection, const char *key, const Rules *rules,
                   GPtrArray *fleets, GError **error);
