#include "store/analysis/fleet/course.h"
#include "store/base/units.h"
#include "store/present/answer.h"
#include "store/present/explain/checks.h"
#include "store/present/findings.h"
#include "store/present/questions/accounts.h"
#include "store/present/questions/fleet_words.h"
#include "store/present/wording.h"

#include <math.h>

#define MAX_SUSPECTS_TOLD 12
#define MAX_NAMED 8

static void add_list(Answer *answer, const GPtrArray *names, const char *before, const char *after)
{
    g_autofree char *list = text_list(names, MAX_NAMED);
    if (names->len)
        findings_add(answer->findings, FINDING_WARNING, "%s %s%s", before, list, after);
}

/* The fleet is its own reference, so a fault that all its hosts share shows only here. */
static void add_network_warnings(Answer *answer, const Fleet *fleet)
{
    for (const char *const *name =
             NAMES("tcp_beside_infiniband", "gdr_off", "link_down", "link_slow");
         *name; name++) {
        g_autoptr(GPtrArray) texts = runs_fact_texts(fleet->runs, FACT_WARNING, *name);
        if (texts->len)
            findings_add(answer->findings, FINDING_WARNING, "%s", (const char *)texts->pdata[0]);
    }
    g_autoptr(GPtrArray) gpus = runs_fact_texts(fleet->runs, NULL, "gpu");
    g_autoptr(GPtrArray) nvlink = runs_fact_texts(fleet->runs, NULL, "NCCL_MNNVL_ENABLE");
    if (gpus->len && g_str_has_prefix(gpus->pdata[0], "NVIDIA GB") && nvlink->len == 1 &&
        g_str_equal(nvlink->pdata[0], "0"))
        findings_add(answer->findings, FINDING_NEXT_STEP,
                     "This tested the adapters. To test NVLink between the hosts too, scan again "
                     "with NCCL_MNNVL_ENABLE=1 and --append.");
}

static void add_evidence(Answer *answer, const Fleet *fleet, const Analysis *analysis)
{
    g_autoptr(GPtrArray) nameless = g_ptr_array_new();
    for (guint i = 0; i < fleet->all->teams->len; i++)
        if (((const Team *)fleet->all->teams->pdata[i])->hosts->len == 0)
            g_ptr_array_add(nameless, (gpointer)((const Team *)fleet->all->teams->pdata[i])->name);
    texts_sort_unique(nameless);
    g_autofree char *lacks = g_strdup_printf("No %s is recorded in", fleet->key);
    add_list(answer, nameless, lacks, ".");
    add_list(answer, fleet->unplaced, "The topology lacks", ".");
    if (!isnan(fleet->judgement.detectable))
        add_list(answer, fleet->unjudged, "Too few jobs had the same hardware and cases to judge",
                 ".");
    if (fleet->bad_teams->len)
        add_list(answer, fleet->erratic, "Several launches, but not all, were far slower on", ".");
    if (fleet->all->disturbed)
        findings_add(
            answer->findings, FINDING_WARNING,
            "Other processes disturbed %zu measurement%s, so only %s checked, and not the time.",
            fleet->all->disturbed, text_plural((int64_t)fleet->all->disturbed),
            fleet->all->disturbed == 1 ? "its result is" : "their results are");
    size_t impossible = fleet->judgement.impossible;
    if (impossible)
        findings_add(answer->findings, FINDING_WARNING,
                     "%zu case%s failed in every run, which singles nobody out.", impossible,
                     text_plural((int64_t)impossible));
    g_autofree char *runs = count_format(fleet->runs->len, "run");
    g_autofree char *least = percent_format(fleet->judgement.detectable - 1);
    if (isnan(fleet->judgement.detectable))
        return;
    findings_add(answer->findings, FINDING_TRUST,
                 "This rests on %s. A host, device or pair that is about %s slower than the others "
                 "would have been found.",
                 runs, least);
    if (analysis->healths->len == 0 && analysis->expectations->len == 0)
        findings_add(
            answer->findings, FINDING_TRUST,
            "Hosts are compared with each other, so only --health or --expect can show that "
            "all of them are slow.");
}

static void add_tests(Answer *answer, const Fleet *fleet)
{
    TestState bad = outcome_exit_status(answer->outcome) ? TEST_FAILED : TEST_SKIPPED;
    for (guint i = 0; i < fleet->blame.suspects->len; i++) {
        const Suspect *suspect = fleet->blame.suspects->pdata[i];
        bool is_member = suspect->kind == SUSPECT_HOST;
        answer_add_test(answer, (TestResult){is_member ? g_strdup(suspect->hosts->pdata[0])
                                                       : suspect_name(fleet, suspect),
                                             bad,
                                             suspect->failed        ? "failed"
                                             : suspect->provisional ? "rerun"
                                                                    : "slow",
                                             suspect_describe(fleet, suspect)});
    }
    for (guint i = 0; i < fleet->bad_teams->len; i++) {
        const Team *team = fleet->bad_teams->pdata[i];
        if (team->hosts->len == 0 || g_ptr_array_find(fleet->blame.unsure, team, NULL))
            answer_add_test(answer,
                            (TestResult){g_strdup(team->name), bad,
                                         team->failure ? "failed" : "rerun", team_describe(team)});
    }
    for (guint i = 0; i < fleet->members->len; i++) {
        const FleetMember *member = fleet->members->pdata[i];
        if (!member->suspect)
            answer_add_test(answer, (TestResult){g_strdup(member->value),
                                                 isnan(member->ratio) ? TEST_SKIPPED : TEST_PASSED,
                                                 NULL, ratio_format(member->ratio)});
    }
    if (fleet->is_unfinished)
        answer_add_test(answer,
                        (TestResult){g_strdup("the scan"), bad, "rerun", g_strdup("unfinished")});
}

static void put_part(Sheet *sheet, const Suspect *part)
{
    sheet_put(sheet, cell_text("kind|", suspect_kind_names[part->kind]),
              cell_json("hosts|", texts_to_json(part->hosts)), cell_count("device|", part->device),
              cell_text("switch|", part->switch_name));
}

static const char *const part_state_names[] = {"recurring", "still_faulty", "new", "mended"};

/* The days on which its condition was `least` or worse. */
static GPtrArray *days_of(const Course *course, const PartCourse *part, Condition least)
{
    GPtrArray *days = g_ptr_array_new();
    for (guint i = 0; i < course->starts->len; i++) {
        g_autofree char *day = date_format(g_array_index(course->starts, int64_t, i), "%F");
        if (condition_in(part, i) >= least)
            g_ptr_array_add(days, (gpointer)intern(day));
    }
    texts_sort_unique(days);
    return days;
}

static void add_course(Answer *answer, const Fleet *fleet)
{
    Sheet *sheet = answer_add_sheet(answer, FOR_PEOPLE | FOR_JSON,
                                    (Sheet){"parts", "Parts over time", .noun = "part"});
    for (guint i = 0; sheet && i < fleet->course->parts->len; i++) {
        const PartCourse *own = fleet->course->parts->pdata[i];
        g_autoptr(GPtrArray) faulty = days_of(fleet->course, own, FOUND_FAULTY);
        g_autoptr(GPtrArray) measured = days_of(fleet->course, own, FOUND_SOUND);
        put_part(sheet, own->part);
        sheet_add(
            sheet, own->is_faulty, cell_take("|part", suspect_name(fleet, own->part)),
            cell_text("state", part_state_names[own->state]),
            cell_text("|now", own->is_faulty ? "faulty" : "sound"),
            cell_text("|first faulty", faulty->pdata[0]),
            cell_text("|last faulty", faulty->pdata[faulty->len - 1]),
            cell_text("|last measured", measured->pdata[measured->len - 1]),
            cell_figure("|faulty days", g_strdup_printf("%u of %u", faulty->len, measured->len)),
            cell_json("faulty_on|", texts_to_json(faulty)),
            cell_json("measured_on|", texts_to_json(measured)));
    }
}

static void add_suspects(Answer *answer, const Fleet *fleet)
{
    guint left_out = 0;
    g_autoptr(GPtrArray) accounts = accounts_new(fleet, MAX_SUSPECTS_TOLD, &left_out);
    for (guint i = 0; i < accounts->len; i++)
        findings_add(answer->findings, FINDING_SUSPECT, "%s",
                     ((const Account *)accounts->pdata[i])->text);
    if (left_out)
        findings_add(answer->findings, FINDING_SUSPECT, "And %u more; --format json lists all.",
                     left_out);
}

/* A team that ran several kinds of job is listed once, with its worst ratio. */
static json_t *bad_teams_to_json(const Fleet *fleet)
{
    json_t *array = json_array();
    g_autoptr(GHashTable) listed =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (guint i = 0; i < fleet->bad_teams->len; i++) {
        const Team *team = fleet->bad_teams->pdata[i];
        GBytes *identity =
            team->hosts->len > 2 && team->hosts->len == team->ends->len
                ? g_bytes_new(team->hosts->pdata, team->hosts->len * sizeof(gpointer))
                : g_bytes_new(&team->name, sizeof team->name);
        json_t *object = g_hash_table_lookup(listed, identity);
        if (!object) {
            g_autofree char *text = team_describe(team);
            object = json_pack("{s:o, s:o, s:n, s:b, s:o}", "hosts", texts_to_json(team->hosts),
                               "name", text_to_json(team->name), "ratio", "failed",
                               team->failure != NULL, "text", text_to_json(text));
            json_array_append_new(array, object);
        }
        g_hash_table_insert(listed, identity, object);
        if (team->is_slow && team->ratio > json_number_value(json_object_get(object, "ratio")))
            json_object_set_new(object, "ratio", real_to_json(team->ratio));
    }
    return array;
}

static void add_json(Answer *answer, const Fleet *fleet)
{
    static const char *const ways[] = {NULL, "sending", "receiving"};
    answer_add_fields(answer,
                      json_pack("{s:o, s:o, s:o}", "key", text_to_json(fleet->key),
                                "detectable_ratio", real_to_json(fleet->judgement.detectable),
                                "bad_teams", bad_teams_to_json(fleet)));
    Sheet *suspects = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "suspects"});
    for (guint i = 0; i < fleet->blame.suspects->len; i++) {
        const Suspect *suspect = fleet->blame.suspects->pdata[i];
        put_part(suspects, suspect);
        sheet_add(suspects, true, cell_text("direction", ways[suspect->way]),
                  cell_ratio("ratio", suspect->ratio), cell_flag("failed", suspect->failed),
                  cell_flag("provisional", suspect->provisional),
                  cell_count("launches", suspect->launches),
                  cell_take("text", suspect_describe(fleet, suspect)));
    }
    Sheet *members = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "members"});
    for (guint i = 0; i < fleet->members->len; i++) {
        const FleetMember *member = fleet->members->pdata[i];
        sheet_add(members, false, cell_text("value", member->value),
                  cell_ratio("ratio", member->ratio), cell_count("runs", member->runs),
                  cell_count("cases", member->cases));
    }
}

static void add_row(Sheet *sheet, const Fleet *fleet, const FleetMember *member,
                    const Suspect *suspect)
{
    sheet_add(sheet, suspect, cell_text("within", fleet->within), cell_text("key", fleet->key),
              cell_take("value", member ? g_strdup(member->value) : suspect_name(fleet, suspect)),
              cell_ratio("ratio", suspect ? suspect->ratio : member->ratio),
              cell_text("kind", suspect ? suspect_kind_names[suspect->kind] : NULL),
              cell_flag("failed", suspect && suspect->failed),
              cell_flag("provisional", suspect && suspect->provisional),
              cell_take("reason", suspect ? suspect_describe(fleet, suspect) : NULL),
              cell_count("runs", member ? (int64_t)member->runs : NO_VALUE),
              cell_count("cases", member ? (int64_t)member->cases : NO_VALUE));
}

static void add_rows(Answer *answer, const Fleet *fleet)
{
    Sheet *sheet = answer_add_sheet(answer, FOR_CSV, (Sheet){0});
    for (guint i = 0; sheet && i < fleet->blame.suspects->len; i++) {
        const Suspect *suspect = fleet->blame.suspects->pdata[i];
        add_row(sheet, fleet,
                suspect_is_of_one_host(suspect) ? fleet_member(fleet, suspect->hosts->pdata[0])
                                                : NULL,
                suspect);
    }
    for (guint i = 0; sheet && i < fleet->members->len; i++)
        if (!((const FleetMember *)fleet->members->pdata[i])->suspect)
            add_row(sheet, fleet, fleet->members->pdata[i], NULL);
}

static void add_gauges(Answer *answer, const Fleet *fleet)
{
    static const Gauge teams = {"fleet_bad_teams",
                                "Pairs or sets of hosts that were slow or failed"};
    static const Gauge suspects = {"fleet_suspects",
                                   "Faulty parts of the kind, provisional ones too"};
    static const Gauge members = {"fleet_suspect", "1 for each host that holds a suspect"};
    double counts[SUSPECT_LINK + 1] = {0};
    for (guint i = 0; i < fleet->blame.suspects->len; i++) {
        const Suspect *suspect = fleet->blame.suspects->pdata[i];
        counts[suspect->kind]++;
        if (suspect_is_of_one_host(suspect))
            answer_add_gauge(answer, (Reading){&members, "host", suspect->hosts->pdata[0], 1});
    }
    for (SuspectKind kind = 0; kind <= SUSPECT_LINK; kind++)
        answer_add_gauge(answer,
                         (Reading){&suspects, "kind", suspect_kind_names[kind], counts[kind]});
    answer_add_gauge(answer, (Reading){&teams, .value = fleet->bad_teams->len});
}

static void describe(const Analysis *analysis, Answer *answer)
{
    const Fleet *fleet = answer->result;
    answer->outcome = fleet_outcome(fleet, analysis);
    answer->within = fleet->within;
    answer->title =
        g_strconcat("outliers by ", fleet->key, fleet->within ? ", " : NULL, fleet->within, NULL);
    answer->headline = fleet_headline(fleet, analysis->threshold);
    add_suspects(answer, fleet);
    fleet_advise(fleet, answer->findings);
    add_network_warnings(answer, fleet);
    add_evidence(answer, fleet, analysis);
    explain_checks(fleet->runs, "The jobs had", answer->findings);
    Sheet *jobs = answer_add_sheet(answer, FOR_PEOPLE,
                                   (Sheet){.title = "Slow and failed jobs", .noun = "job"});
    if (jobs)
        jobs_tabulate(jobs, fleet->bad_teams);
    if (fleet->course)
        add_course(answer, fleet);
    add_tests(answer, fleet);
    add_rows(answer, fleet);
    add_gauges(answer, fleet);
    if (answer->reader == FOR_JSON)
        add_json(answer, fleet);
}

const Presenter fleet_presenter = {
    .name = "fleets",
    .results_offset = offsetof(Analysis, fleets),
    .describe = describe,
};
