/* A UCC library instance, context and team over one group. MPI introduces them to each other. */
#pragma once

#include "runner/drivers/rank_group.h"
#include "runner/drivers/world.h"

#include <mpi.h>
#include <ucc/api/ucc.h>

typedef struct {
    RankGroup peers;
    ucc_lib_h library;
    ucc_context_h context;
    ucc_team_h handle;
} UccTeam;

/* Collective, and agreed. `layer` is the only transport layer to use, or NULL for UCC's choice.
 * The team must not move while it is open. Close it even if opening fails. */
bool team_open(UccTeam *team, Grouping grouping, const char *layer, GError **error);
void team_close(UccTeam *team);

/* What UCC lacks is ERROR_UNSUPPORTED. `action` completes "UCC cannot ...". */
bool team_check(ucc_status_t status, const char *action, GError **error);
