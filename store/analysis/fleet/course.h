/* --outliers with --history: each faulty part from campaign to campaign. It points into the Dataset
 * that it came from. */
#pragma once

#include "store/analysis/fleet/fleet.h"

/* The worst first. */
typedef enum { PART_RECURRING, PART_STILL_FAULTY, PART_NEW, PART_MENDED } PartState;

typedef enum { NOT_MEASURED, FOUND_SOUND, FOUND_IN_DOUBT, FOUND_FAULTY } Condition;

typedef struct {
    Suspect *part; /* with no teams */
    PartState state;
    bool is_faulty;     /* when it was last measured */
    GArray *conditions; /* Condition, for each campaign; never FOUND_IN_DOUBT in the end */
} PartCourse;

#define condition_in(part, campaign) g_array_index((part)->conditions, Condition, campaign)

typedef struct Course {
    GArray *starts;   /* int64_t: of each campaign, oldest first */
    GPtrArray *parts; /* PartCourse, by state */
    GPtrArray *hosts; /* for each campaign, the set of those that it measured */
} Course;

/* `fleet` is the diagnosis of all of `part`, whose runs are dated. */
Course *course_new(const Fleet *fleet, const Pairing *part, const FleetQuestion *question);
void course_free(Course *course);
