/* A Fleet's sentences. The caller frees each. */
#pragma once

#include "store/analysis/fleet/fleet.h"

extern const char *const suspect_kind_names[];

/* "host node3", "the link between node3 and node9". */
char *suspect_name(const Fleet *fleet, const Suspect *suspect);

/* "takes 2.41x as long when it sends", "fails". */
char *suspect_fault(const Suspect *suspect);

/* The fault with its evidence, as sentences. */
char *suspect_describe(const Fleet *fleet, const Suspect *suspect);

/* Its failure, or the work in which it is slow. */
char *team_describe(const Team *team);

char *fleet_headline(const Fleet *fleet, double threshold);

/* What to do about the firm suspects, the provisional ones, and what cannot be told apart. */
void fleet_advise(const Fleet *fleet, GPtrArray *findings);

/* Every one of the sorted hosts: two in words, and more in Slurm's short form. */
char *hosts_describe(const GPtrArray *hosts);
