/* What --layout, --experts, --top-k and --routing make of a primitive's `params`. */
#pragma once

#include "runner/config/request.h"
#include "store/model/case_key.h"

/* The interned `params` of each combination that applies to `like`'s primitive, added to its own.
 * For a model's GEMM, `like` already has the experts, and the layout defaults to tn. */
GPtrArray *variants_read(const Request *request, const CaseKey *like, bool is_of_model,
                         GError **error);

/* The first of the options for experts that is given, or NULL. */
const Setting *variants_for_experts(const Request *request);
