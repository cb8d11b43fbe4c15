/* Merging is a union of measurements by (run, case, round). Doing it twice changes nothing, and
 * its order does not matter. However many datasets are merged, few files stay open. */
#pragma once

#include "store/model/dataset.h"

/* Moves everything from `from` into `into`, and frees `from`. It fails on differing results under
 * one key, or differing labels at one revision; `into` is then only fit to be freed. */
bool dataset_merge(Dataset *into, Dataset *from, GError **error);

/* Replaces the runs, of which there is at least one, by a single one with that id. A case that
 * several of them have gets their measurements as successive rounds. */
Run *dataset_fuse(Dataset *dataset, const char *id);
