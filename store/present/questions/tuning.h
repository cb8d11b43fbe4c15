/* What a ranking of a library's settings means for production. */
#pragma once

#include "store/analysis/ranking.h"
#include "store/present/findings.h"

/* The interned names of the variables in which its values differ. */
GPtrArray *tuning_variables(const Ranking *ranking);

/* The interned text that a value gives a variable; NULL if it leaves it unset. */
const char *tuning_setting(const Ranking *ranking, const char *value, const char *variable);

/* The value that sets none of the variables; or NULL. */
const char *tuning_default(const Ranking *ranking);

/* The fastest Choice, if it firmly beats the default's; else NULL. */
const Choice *tuning_winner(const CaseOrder *order, const char *plain);

/* The gain over the default, and the line to export if one value wins throughout. */
void tuning_advise(const Ranking *ranking, GPtrArray *findings);
