/* Looks up what a user typed among a few names. */
#pragma once

#include "store/base/error.h"

/* The index of `name` among the NULL-terminated `names`, in any letter case. Otherwise -1, and the
 * error calls it an unknown `kind` and suggests the name that was probably meant. */
int name_find(const char *kind, const char *name, const char *const *names, GError **error);
