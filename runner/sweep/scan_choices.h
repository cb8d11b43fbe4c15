/* What --scan measures, from its defaults and the options that override them. */
#pragma once

#include "runner/config/config.h"
#include "runner/drivers/backends.h"
#include "runner/measure/probe.h"

typedef struct {
    ProbeWork work;
    CaseKey transfer; /* without its size, nodes and place */
    int64_t rounds;
    bool all_pairs;
    const char *topology; /* a path, or NULL */
    const char *text;     /* all of that, for FACT_SCAN; interned */
} ScanChoices;

bool scan_choices_read(ScanChoices *choices, const Config *config, const Options *options,
                       const Target *target, GError **error);

static inline void scan_choices_clear(ScanChoices *choices)
{
    g_clear_pointer(&choices->work.sizes, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScanChoices, scan_choices_clear)
