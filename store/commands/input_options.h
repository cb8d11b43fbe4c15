#pragma once

#include "store/base/options.h"
#include "store/formats/import/input.h"

/* For every command that takes an INPUT. One whose input has no path lists only the first table. */
extern const OptionSpec shape_options[], path_options[];
#define INPUT_OPTIONS shape_options, path_options
bool input_hints_parse(const Options *options, InputHints *hints, GError **error);
bool shape_hints_parse(const Options *options, InputHints *hints, GError **error);

/* --cluster, --label and --started. */
extern const OptionSpec relabelling_options[];
Relabelling *relabelling_parse(const Options *options, GError **error);
