/* The kernel's small text files. A path is a printf format, and by convention starts with a `root`
 * that is "" outside tests. What is missing or unreadable is simply not known. */
#pragma once

#include "store/base/error.h"

/* The file's text without surrounding space, or NULL. The caller frees it. */
char *system_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The names in a folder, in text_compare's order; empty if it cannot be read. */
GStrv system_list(const char *format, ...) G_GNUC_PRINTF(1, 2);

bool system_has(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The value on the first line "KEY: VALUE" or "KEY=VALUE" of `text`, which may be NULL. */
char *system_field(const char *text, const char *key);
