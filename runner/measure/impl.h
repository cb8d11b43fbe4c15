/* An implementation: a schedule and its options, for one primitive. Its canonical name lists only
 * the options that have an effect. Stored results are keyed by that name, so it never changes. */
#pragma once

#include "runner/drivers/backends.h"
#include "runner/plan/names.h"
#include "runner/plan/schedules/schedule.h"

typedef struct {
    const Primitive *primitive;
    const Schedule *schedule;
    ImplOptions options;
} Impl;

/* With every option at its default. */
Impl impl_new(const Primitive *primitive, const Schedule *schedule, const char *device);

/* The canonical name, interned. */
const char *impl_format(const Impl *impl);

/* The inverse of impl_format. */
bool impl_parse(const Primitive *primitive, const char *name, Impl *impl, GError **error);

/* Whether it names one of DDLB's classes that no schedule stands in for. */
bool impl_is_only_in_ddlb(const char *name);

/* Whether its back end has the kind of transfer that its primitive needs. */
bool impl_can_transfer(const Impl *impl);

bool option_has_effect(const Impl *impl, OptionId option);

const char *option_name(OptionId option);
const char *option_summary(OptionId option);

/* The value that `text` spells. Letter case does not matter. */
bool option_parse(OptionId option, const char *text, int *value, GError **error);

/* The caller frees these. The second, not for back ends, is like "false (default), true". */
char *option_format(OptionId option, int value);
char *option_choices(OptionId option);
