#pragma once

#include "store/base/options.h"
#include "store/formats/import/input.h"

/* --primitive and --ranks, for every command that takes an INPUT. */
extern const OptionSpec input_options[];
bool input_hints_parse(const Options *options, InputHints *hints, GError **error);

/* --cluster, --label and --started. */
extern const OptionSpec relabelling_options[];
Relabelling *relabelling_parse(const Options *options, GError **error);
