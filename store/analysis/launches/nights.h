/* Launches that share a night share its luck, so a history counts them as one. */
#pragma once

#include "store/model/run.h"

/* Takes dated Runs, oldest first. Each night is an array of them, and the outer array frees those.
 */
GPtrArray *nights_of(const GPtrArray *runs);

#define night_first_run(nights, index)                                                             \
    ((const Run *)((const GPtrArray *)(nights)->pdata[index])->pdata[0])
