/* A host's InfiniBand and RoCE adapters, from the files under `root`. */
#pragma once

#include "store/model/run.h"

void fabric_describe(const char *root, GArray *facts);

/* One rank's share, in GB/s, of the `network_adapters` that the `ranks` of a host use: at most one
 * card's rate, as a GPU sends through the nearest. NAN unless every adapter's rate is known. */
double fabric_link_rate(const char *root, const char *adapters, int ranks);

/* The text of an `ib_port` fact, taken apart. The strings are interned. */
typedef struct {
    const char *name;
    bool infiniband;
    bool ethernet;
    bool active;
    double gigabits;
} Port;

/* False for any other fact. */
bool port_parse(const Fact *fact, Port *port);
