/* --output-csv. As in DDLB, the file's folder is created, and rows are added to a file that is
 * already there unless `replace` is set. */
#pragma once

#include "store/model/run.h"

/* Before measuring: fails if the file could not be written, or holds something else. */
bool csv_output_check(const char *path, bool replace, GError **error);

bool csv_output_write(const char *path, bool replace, const Run *run, GError **error);
