#include "runner/drivers/ucc/team.h"

#define LAYERS_VARIABLE "UCC_CL_BASIC_TLS"

bool team_check(ucc_status_t status, const char *action, GError **error)
{
    bool lacking = status == UCC_ERR_NOT_SUPPORTED || status == UCC_ERR_NOT_IMPLEMENTED;
    return status == UCC_OK || error_false(error, lacking ? ERROR_UNSUPPORTED : ERROR_SYSTEM,
                                           "UCC cannot %s: %s", action, ucc_status_string(status));
}

static ucc_status_t start_gather(void *from, void *to, size_t size, void *team, void **request)
{
    MPI_Request *pending = g_new(MPI_Request, 1);
    MPI_Iallgather(from, (int)size, MPI_BYTE, to, (int)size, MPI_BYTE,
                   ((UccTeam *)team)->peers.comm, pending);
    *request = pending;
    return UCC_OK;
}

static ucc_status_t test_gather(void *request)
{
    int done = 0;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done ? UCC_OK : UCC_INPROGRESS;
}

static ucc_status_t free_gather(void *request)
{
    g_free(request);
    return UCC_OK;
}

static ucc_oob_coll_t introductions(UccTeam *team)
{
    return (ucc_oob_coll_t){
        .allgather = start_gather,
        .req_test = test_gather,
        .req_free = free_gather,
        .coll_info = team,
        .n_oob_eps = (uint32_t)team->peers.ranks,
        .oob_ep = (uint32_t)team->peers.rank,
    };
}

static ucc_status_t start_library(UccTeam *team, bool one_layer)
{
    ucc_lib_config_h config = NULL;
    ucc_status_t status = ucc_lib_config_read(NULL, NULL, &config);
    if (status != UCC_OK)
        return status;
    if (one_layer)
        status = ucc_lib_config_modify(config, "CLS", "basic");
    /* On the CPU, calls come from two threads, though never at once. */
    ucc_lib_params_t params = {.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE,
                               .thread_mode = UCC_THREAD_MULTIPLE};
    if (status == UCC_OK)
        status = ucc_init(&params, config, &team->library);
    ucc_lib_config_release(config);
    return status;
}

/* Only the environment can choose layers. A team of one rank always needs the layer `self`. */
static ucc_status_t start_library_on(UccTeam *team, const char *layer)
{
    g_autofree char *before = g_strdup(g_getenv(LAYERS_VARIABLE));
    g_autofree char *layers = g_strconcat(layer, team->peers.ranks == 1 ? ",self" : "", NULL);
    g_setenv(LAYERS_VARIABLE, layers, true);
    ucc_status_t status = start_library(team, true);
    if (before)
        g_setenv(LAYERS_VARIABLE, before, true);
    else
        g_unsetenv(LAYERS_VARIABLE);
    return status;
}

static ucc_status_t start_context(UccTeam *team)
{
    ucc_context_config_h config = NULL;
    ucc_status_t status = ucc_context_config_read(team->library, NULL, &config);
    if (status != UCC_OK)
        return status;
    ucc_context_params_t params = {.mask = UCC_CONTEXT_PARAM_FIELD_OOB, .oob = introductions(team)};
    status = ucc_context_create(team->library, &params, config, &team->context);
    ucc_context_config_release(config);
    return status;
}

static ucc_status_t start_team(UccTeam *team)
{
    ucc_team_params_t params = {
        .mask = UCC_TEAM_PARAM_FIELD_OOB | UCC_TEAM_PARAM_FIELD_EP | UCC_TEAM_PARAM_FIELD_EP_RANGE,
        .oob = introductions(team),
        .ep = (uint64_t)team->peers.rank,
        .ep_range = UCC_COLLECTIVE_EP_RANGE_CONTIG,
    };
    ucc_team_h handle = NULL;
    ucc_status_t status = ucc_team_create_post(&team->context, 1, &params, &handle);
    if (status != UCC_OK)
        return status;
    while ((status = ucc_team_create_test(handle)) == UCC_INPROGRESS)
        ucc_context_progress(team->context);
    if (status == UCC_OK)
        team->handle = handle;
    return status;
}

/* UCC has no one status for a layer that its build or this hardware lacks, so any refusal counts.
 */
static bool agree(ucc_status_t status, const char *part, const char *layer, GError **error)
{
    if (status != UCC_OK)
        error_set(error, ERROR_UNSUPPORTED,
                  "UCC cannot start its %s%s%s here (%s); UCC_LOG_LEVEL=debug shows why", part,
                  layer ? " with the layer " : "", layer ? layer : "", ucc_status_string(status));
    return world_agree(status == UCC_OK, error);
}

bool team_open(UccTeam *team, Grouping grouping, const char *layer, GError **error)
{
    *team = (UccTeam){.peers = rank_group_open(grouping)};
    return agree(layer ? start_library_on(team, layer) : start_library(team, false), "library",
                 layer, error) &&
           agree(start_context(team), "context", layer, error) &&
           agree(start_team(team), "team", layer, error);
}

void team_close(UccTeam *team)
{
    while (team->handle && ucc_team_destroy(team->handle) == UCC_INPROGRESS)
        ucc_context_progress(team->context);
    /* Destroying a context is collective, so one that only some ranks have is left as it is. */
    bool some_have = world_any(team->context != NULL);
    bool some_lack = world_any(team->context == NULL);
    if (some_have && !some_lack)
        ucc_context_destroy(team->context);
    if (team->library && !(some_have && some_lack))
        ucc_finalize(team->library);
    MPI_Comm_free(&team->peers.comm);
}
