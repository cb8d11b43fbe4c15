/* A comparison for scripts: the members of its JSON, and a row for each case. */
#pragma once

#include "store/present/answer.h"

void comparison_add_data(Answer *answer);
