/* When an experiment has launched enough. It looks after every cycle, so it stops on stronger
 * evidence than a verdict needs. docs/decision-rule.md has the rule. */
#pragma once

#include "store/analysis/analysis.h"

/* The `side` labels whose launches could still change a comparison or a ranking: a set of interned
 * texts, which is empty once the answer is firm. */
GHashTable *stopping_open_sides(const Analysis *analysis);
