#include "store/analysis/fleet/course.h"

#include "store/analysis/launches/nights.h"

#include <math.h>

/* A campaign is judged with so many before it, which bear witness and give the good level. */
#define CAMPAIGNS_RECALLED 3

static void part_free(gpointer data)
{
    suspect_free(((PartCourse *)data)->part);
    g_array_unref(((PartCourse *)data)->conditions);
    g_free(data);
}

void course_free(Course *course)
{
    g_array_unref(course->starts);
    g_ptr_array_unref(course->parts);
    g_ptr_array_unref(course->hosts);
    g_free(course);
}

/* A fault may show in one direction on one day, and in both on the next. */
static bool is_same_part(const Suspect *a, const Suspect *b)
{
    Suspect either_way = *b;
    either_way.way = a->way;
    return suspects_are_one(a, &either_way);
}

static PartCourse *course_of(Course *course, const Suspect *suspect)
{
    for (guint i = 0; i < course->parts->len; i++)
        if (is_same_part(((const PartCourse *)course->parts->pdata[i])->part, suspect))
            return course->parts->pdata[i];
    PartCourse *own = g_new0(PartCourse, 1);
    own->part = suspect_copy(suspect);
    own->part->way = WAY_BOTH;
    g_ptr_array_set_size(own->part->bad, 0);
    own->conditions =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Condition)), course->starts->len);
    g_ptr_array_add(course->parts, own);
    return own;
}

/* The diagnosis as it stood after the runs from `firsts[campaign]` on to the next campaign's. */
static Fleet *diagnosis_after(const Pairing *whole, const GArray *firsts, guint campaign,
                              const FleetQuestion *question)
{
    for (guint recalled = CAMPAIGNS_RECALLED;; recalled *= 4) {
        g_autoptr(GPtrArray) runs = g_ptr_array_new();
        for (guint i = g_array_index(firsts, guint, campaign - MIN(campaign, recalled));
             i < g_array_index(firsts, guint, campaign + 1); i++)
            g_ptr_array_add(runs, whole->candidate->pdata[i]);
        Fleet *fleet = fleet_new(&(Pairing){.candidate = runs}, question);
        if (recalled >= campaign || !isnan(fleet->judgement.detectable))
            return fleet;
        fleet_free(fleet);
    }
}

/* Copies of the judged Teams of the fleet's last campaign, with only what says where they ran. */
static GArray *last_teams(const Fleet *fleet)
{
    const GPtrArray *all = fleet->all->teams;
    GArray *teams = g_array_new(FALSE, FALSE, sizeof(Team));
    for (guint i = 0; i < all->len; i++) {
        const Team *team = all->pdata[i];
        if (team->measured & 1 && (team->failure || !isnan(team->ratio)))
            g_array_append_vals(teams,
                                &(Team){.ends = g_array_ref(team->ends),
                                        .is_directed = team->is_directed,
                                        .hosts = g_ptr_array_ref(team->hosts),
                                        .stack = team->stack,
                                        .trial = team->trial,
                                        .is_doubtful = team->is_doubtful || team_is_bad(team)},
                                1);
    }
    return teams;
}

static void team_copy_clear(gpointer team)
{
    g_array_unref(((Team *)team)->ends);
    g_ptr_array_unref(((Team *)team)->hosts);
}

/* `trials` maps each PartCourse to the set of the kinds of job that showed its fault. */
static GArray *note_suspects(Course *course, const Fleet *fleet, guint campaign, GHashTable *trials)
{
    GArray *teams = last_teams(fleet);
    g_array_set_clear_func(teams, team_copy_clear);
    for (guint s = 0; s < fleet->blame.suspects->len; s++) {
        const Suspect *suspect = fleet->blame.suspects->pdata[s];
        for (guint i = 0; i < suspect->bad->len; i++) {
            const Team *team = suspect->bad->pdata[i];
            if (!(team->measured & 1))
                continue;
            PartCourse *own = course_of(course, suspect);
            condition_in(own, campaign) = MAX(condition_in(own, campaign),
                                              suspect->provisional ? FOUND_IN_DOUBT : FOUND_FAULTY);
            if (!g_hash_table_contains(trials, own))
                g_hash_table_insert(trials, own, g_hash_table_new(NULL, NULL));
            g_hash_table_add(g_hash_table_lookup(trials, own), (gpointer)team->trial);
        }
    }
    return teams;
}

/* Only a job like those that showed its fault can show a part to be sound. */
static bool shows_sound(const GArray *teams, const Suspect *part, GHashTable *trials)
{
    for (guint i = 0; i < teams->len; i++) {
        const Team *team = &g_array_index(teams, Team, i);
        if (!team->is_doubtful && g_hash_table_contains(trials, team->trial) &&
            suspect_is_in(part, team))
            return true;
    }
    return false;
}

/* One launch's accusation stands if the next measurement bears it out, or none has followed. False
 * for a part that was never faulty. */
static bool settle(PartCourse *own)
{
    Condition next = FOUND_FAULTY;
    guint spells = 0;
    guint faulty = 0;
    bool is_last = true;
    for (guint campaign = own->conditions->len; campaign-- > 0;) {
        Condition *condition = &condition_in(own, campaign);
        if (*condition == NOT_MEASURED)
            continue;
        *condition = *condition == FOUND_IN_DOUBT ? next : *condition;
        own->is_faulty = is_last ? *condition == FOUND_FAULTY : own->is_faulty;
        spells += *condition == FOUND_FAULTY && (is_last || next != FOUND_FAULTY);
        faulty += *condition == FOUND_FAULTY;
        next = *condition;
        is_last = false;
    }
    own->state = spells > 1        ? PART_RECURRING
                 : !own->is_faulty ? PART_MENDED
                 : faulty > 1      ? PART_STILL_FAULTY
                                   : PART_NEW;
    return faulty > 0;
}

static int by_state(gconstpointer a, gconstpointer b)
{
    const PartCourse *first = *(PartCourse *const *)a;
    const PartCourse *second = *(PartCourse *const *)b;
    return first->is_faulty != second->is_faulty ? second->is_faulty - first->is_faulty
                                                 : (int)first->state - (int)second->state;
}

static GHashTable *hosts_of(const GArray *teams)
{
    GHashTable *hosts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < teams->len; i++)
        for (guint h = 0; h < g_array_index(teams, Team, i).hosts->len; h++)
            g_hash_table_add(hosts, g_array_index(teams, Team, i).hosts->pdata[h]);
    return hosts;
}

/* The index of each campaign's first run, and then the number of runs. */
static GArray *find_campaigns(const GPtrArray *runs, GArray *starts)
{
    g_autoptr(GHashTable) campaigns = campaigns_of(runs);
    GArray *firsts = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = ((const SelectedRun *)runs->pdata[i])->run;
        if (GPOINTER_TO_UINT(g_hash_table_lookup(campaigns, run)) < firsts->len)
            continue;
        g_array_append_val(firsts, i);
        g_array_append_val(starts, run->started);
    }
    return g_array_append_val(firsts, runs->len);
}

Course *course_new(const Fleet *fleet, const Pairing *part, const FleetQuestion *question)
{
    GDestroyNotify free_set = (GDestroyNotify)g_hash_table_unref;
    Course *course = g_new(Course, 1);
    *course = (Course){g_array_new(FALSE, FALSE, sizeof(int64_t)),
                       g_ptr_array_new_with_free_func(part_free),
                       g_ptr_array_new_with_free_func(free_set)};
    g_autoptr(GArray) firsts = find_campaigns(part->candidate, course->starts);
    g_autoptr(GHashTable) trials = g_hash_table_new_full(NULL, NULL, NULL, free_set);
    g_autoptr(GPtrArray) teams = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint campaign = 0; campaign < course->starts->len; campaign++) {
        g_autoptr(Fleet) then = campaign + 1 < course->starts->len
                                    ? diagnosis_after(part, firsts, campaign, question)
                                    : NULL;
        g_ptr_array_add(teams, note_suspects(course, then ? then : fleet, campaign, trials));
        g_ptr_array_add(course->hosts, hosts_of(teams->pdata[campaign]));
    }
    for (guint i = course->parts->len; i-- > 0;) {
        PartCourse *own = course->parts->pdata[i];
        for (guint campaign = 0; campaign < teams->len; campaign++)
            if (condition_in(own, campaign) == NOT_MEASURED &&
                shows_sound(teams->pdata[campaign], own->part, g_hash_table_lookup(trials, own)))
                condition_in(own, campaign) = FOUND_SOUND;
        if (!settle(own))
            g_ptr_array_remove_index(course->parts, i);
    }
    g_ptr_array_sort(course->parts, by_state);
    return course;
}
