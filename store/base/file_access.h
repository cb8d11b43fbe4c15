/* Who may use a file. */
#pragma once

#include <stdbool.h>

/* Gives the open file the owner, group, mode and access list of the one at `model`. Only root can
 * keep the owner, so an access list gains an entry for whoever would lose by that. False, with
 * errno set, if somebody would still lose or gain access. */
bool file_access_copy(const char *model, int descriptor);
