/* Which hosts are under which switches. Every name is interned. */
#pragma once

#include "store/model/run.h"

typedef struct {
    const char *name;
    GHashTable *hosts; /* a set: those under it, at any depth */
} Switch;

/* Switch, in the order of the file: Slurm's topology.conf, or CSV with the columns `host` and
 * `switch`. The array frees them. */
GPtrArray *topology_read(const char *path, GError **error);

/* The same, from the Runs' FACT_SWITCHes. It may be empty. */
GPtrArray *topology_of_runs(const GPtrArray *runs);

/* A host may be listed without its domain. */
bool switch_has(const Switch *one, const char *host);

/* The smallest Switch that the host is under, or NULL. */
const Switch *topology_leaf(const GPtrArray *switches, const char *host);
