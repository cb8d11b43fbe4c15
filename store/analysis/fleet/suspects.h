/* The parts that could explain a fleet's bad teams, and the choice of the fewest. */
#pragma once

#include "store/analysis/fleet/teams.h"
#include "store/formats/topology.h"

/* In the order in which they are told. */
typedef enum {
    SUSPECT_SETTING,
    SUSPECT_GROUP,
    SUSPECT_RAIL,
    SUSPECT_HOST,
    SUSPECT_DEVICE,
    SUSPECT_LINK
} SuspectKind;

typedef enum { WAY_BOTH, WAY_SENDING, WAY_RECEIVING } Way;

typedef struct {
    SuspectKind kind;
    GPtrArray *hosts; /* in order; none for a rail or a setting */
    int device;       /* of a device or a rail; else WHOLE_HOST */
    int other_device; /* with `device`, of a link inside a host */
    Way way;
    const char *switch_name; /* of a group, or NULL */
    const char *stack;       /* of a setting, as in Team */

    GPtrArray *bad; /* the Teams that it explains */
    guint healthy;  /* those that it is part of too, and that were fine at the time */
    bool is_mended; /* it has been fine since */

    double ratio; /* the median of the slow ones; NAN if all failed */
    bool failed;
    bool provisional;
    bool is_stranger; /* provisional until it has run with the other such suspects */
    guint launches;   /* that accuse it */
} Suspect;

Suspect *suspect_new(SuspectKind kind, const GPtrArray *hosts, int device, Way way);

/* Between the two ends of a team. */
Suspect *suspect_link(const Team *team);
Suspect *suspect_copy(const Suspect *part);
void suspect_free(gpointer data);

/* Whether the part has a share in the team's time. */
bool suspect_is_in(const Suspect *suspect, const Team *team);
bool suspects_are_one(const Suspect *a, const Suspect *b);

/* Suspect: each part that is in more bad Teams than healthy ones, by more than chance if in any.
 * The Teams are of one trial, and all judged. The array frees its members. */
GPtrArray *suspects_propose(const GPtrArray *teams, const GPtrArray *switches);

typedef struct {
    GPtrArray *suspects; /* those in every smallest explanation, then a link for each pair left */
    GPtrArray *unsure;   /* bad Teams that several explanations fit equally */
    GPtrArray *rivals;   /* Suspects in some of those explanations, and not in all */
} Blame;

/* Blames each trial apart, and joins what they agree on. `teams` may hold some that were not
 * judged. Those whose fault has been mended since become outdated, and are no longer bad. */
Blame blame_teams(const GPtrArray *teams, const GPtrArray *switches);
void blame_clear(Blame *blame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Blame, blame_clear)
