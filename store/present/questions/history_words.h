/* A History's sentences. The caller frees each. */
#pragma once

#include "store/analysis/history/history.h"

/* "stepped_slower" and so on. */
extern const char *const case_state_names[CASE_COUNT];

/* "2026-03-14", with the time too if the night before or after is on the same day. */
char *night_format(const History *history, guint night);

/* Which cases moved, when and how far, and what changed in the environment then. */
char *change_describe(const History *history, const Change *change, size_t environment_limit);

/* The line for --accept's file that covers it. */
char *change_acceptance(const History *history, const Change *change);

char *history_headline(const History *history);
