/* Lists of sizes as users type them: "1024,8K", "512:16384:x2" and "1K:4K:+1K". */
#pragma once

#include "runner/config/request.h"
#include "store/base/error.h"

#define MAX_LIST_LENGTH 1000000

/* The items of a list with commas, without the space around them and without empty ones. */
GStrv list_split(const char *text);

/* Appends the sizes in a setting's values, each at least 1, to an array of int64_t. A range
 * includes its end if it reaches it exactly, and doubles unless it has a step. */
bool size_list_read(const Setting *setting, GArray *sizes, GError **error);
