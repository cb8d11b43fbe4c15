#pragma once

#include "store/base/options.h"
#include "store/formats/import/input.h"

/* For every command that takes an INPUT. */
extern const OptionSpec input_options[];
bool input_hints_parse(const Options *options, InputHints *hints, GError **error);

/* The same without --from-path, for an input that has no path. */
#define shape_options (input_options + 1)
bool shape_hints_parse(const Options *options, InputHints *hints, GError **error);

/* --cluster, --label and --started. */
extern const OptionSpec relabelling_options[];
Relabelling *relabelling_parse(const Options *options, GError **error);
