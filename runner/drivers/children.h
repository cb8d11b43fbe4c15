/* The processes that this rank has started to measure for it, which count as the rank itself. */
#pragma once

#include <glib.h>

/* GPid. Whoever starts or reaps one changes the array. */
GArray *children_running(void);
