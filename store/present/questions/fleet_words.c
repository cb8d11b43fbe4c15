#include "store/present/questions/fleet_words.h"

#include "store/base/host_list.h"
#include "store/base/text.h"
#include "store/present/findings.h"

#include <math.h>

#define MAX_NAMED 4
#define MAX_FAILURE_LENGTH 160

const char *const suspect_kind_names[] = {"setting", "group", "rail", "host", "device", "link"};

char *hosts_describe(const GPtrArray *hosts)
{
    return hosts->len > 2 ? host_list_fold(hosts) : text_list(hosts, 2);
}

char *suspect_name(const Fleet *fleet, const Suspect *suspect)
{
    g_autofree char *hosts = hosts_describe(suspect->hosts);
    switch (suspect->kind) {
    case SUSPECT_SETTING:
        return g_strdup_printf("the setting or version %s", suspect->stack);
    case SUSPECT_GROUP:
        if (suspect->hosts->len == 1)
            return g_strdup_printf("%s or the uplink of its switch %s", hosts,
                                   suspect->switch_name);
        return suspect->switch_name
                   ? g_strdup_printf("the uplink of switch %s (%s)", suspect->switch_name, hosts)
                   : g_strdup_printf("traffic between %s and the other %u hosts", hosts,
                                     fleet->members->len - suspect->hosts->len);
    case SUSPECT_RAIL:
        return g_strdup_printf("rail %d", suspect->device);
    case SUSPECT_HOST:
        return g_strdup_printf("%s %s", fleet->key, hosts);
    case SUSPECT_DEVICE:
        return g_strdup_printf("device %d of %s", suspect->device, hosts);
    default:
        return suspect->hosts->len > 1
                   ? g_strdup_printf("the link between %s", hosts)
                   : g_strdup_printf("the link between devices %d and %d of %s", suspect->device,
                                     suspect->other_device, hosts);
    }
}

/* NULL unless all of a link's bad teams send the same way. */
static const char *only_sender(const Suspect *suspect)
{
    const char *sender = team_end((const Team *)suspect->bad->pdata[0], 0)->host;
    for (guint i = 0; i < suspect->bad->len; i++)
        if (!((const Team *)suspect->bad->pdata[i])->is_directed ||
            team_end((const Team *)suspect->bad->pdata[i], 0)->host != sender)
            return NULL;
    return suspect->kind == SUSPECT_LINK && suspect->hosts->len > 1 ? sender : NULL;
}

char *suspect_fault(const Suspect *suspect)
{
    static const char *const ways[] = {"", " when it sends", " when it receives"};
    bool is_both = suspect->failed && !isnan(suspect->ratio);
    GString *text = g_string_new(is_both                 ? "fails in some jobs, and in others "
                                 : !suspect->failed      ? ""
                                 : suspect->launches > 1 ? "fails"
                                                         : "failed once");
    g_autofree char *share = percent_format(suspect->ratio - 1);
    if (suspect->ratio >= 1.9)
        g_string_append_printf(text, "takes %.2fx as long", suspect->ratio);
    else if (!isnan(suspect->ratio))
        g_string_append_printf(text, "is %s slower", share);
    g_string_append(text, ways[suspect->way]);
    if (only_sender(suspect))
        g_string_append_printf(text, " when %s sends", only_sender(suspect));
    for (guint i = 0; i < suspect->bad->len; i++) {
        const char *rule = ((const Team *)suspect->bad->pdata[i])->missed;
        if (rule) {
            g_string_append_printf(text, ", and misses '%s'", rule);
            break;
        }
    }
    return g_string_free(text, FALSE);
}

char *team_describe(const Team *team)
{
    if (team->failure)
        return text_clip(team->failure, MAX_FAILURE_LENGTH);
    CaseKey work = key_without(&team->to, ~(Parts)(PART_PRIMITIVE | PART_RANKS | PART_PARAMS));
    g_autofree char *name = case_key_name(&work, " ", ", ");
    g_autofree char *from = case_key_size_text(&team->from);
    g_autofree char *to = case_key_size_text(&team->to);
    return g_strconcat(name, ", ", from, g_str_equal(from, to) ? NULL : " to ", to, NULL);
}

/* "TEXT on HOST", for the facts of that name that only some hosts have, and its hosts among them.
 */
static char *facts_of_hosts(const Fleet *fleet, const Suspect *suspect, const char *name)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint r = 0; r < fleet->runs->len; r++) {
        g_autoptr(GPtrArray) facts = run_facts_named(fleet->runs->pdata[r], NULL, name);
        for (guint i = 0; i < facts->len; i++) {
            const Fact *fact = facts->pdata[i];
            g_autofree char *text = g_strjoin(" on ", fact->text, fact->host, NULL);
            if (fact->host && g_ptr_array_find(suspect->hosts, fact->host, NULL))
                g_ptr_array_add(texts, (gpointer)intern(text));
        }
    }
    texts_sort_unique(texts);
    return text_list(texts, MAX_NAMED);
}

char *suspect_describe(const Fleet *fleet, const Suspect *suspect)
{
    g_autofree char *name = suspect_name(fleet, suspect);
    g_autofree char *fault = suspect_fault(suspect);
    const Team *example = suspect->bad->pdata[0];
    g_autofree char *launches =
        count_format(suspect->launches, run_is_scan(example->run) ? "test" : "launch");
    for (guint i = 0; i < suspect->bad->len; i++)
        example = ((const Team *)suspect->bad->pdata[i])->failure && !example->failure
                      ? suspect->bad->pdata[i]
                      : example;
    g_autofree char *work = team_describe(example);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s, in %s", name, fault, launches);
    if (suspect->healthy)
        g_string_append_printf(text, " and %u of its %u jobs", suspect->bad->len,
                               suspect->bad->len + suspect->healthy);
    g_string_append_printf(text, " (%s).%s", work,
                           suspect->provisional ? " This is provisional." : "");
    static const char *const cited[][2] = {{FACT_ERRORS, "Error counters rose meanwhile:"},
                                           {"network", "NCCL's network was"},
                                           {"gdr", "GPUDirect RDMA was"},
                                           {"network_adapters", "Its adapters were"},
                                           {"throttle", "A GPU was throttled for"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cited); i++) {
        g_autofree char *list = facts_of_hosts(fleet, suspect, cited[i][0]);
        if (*list)
            g_string_append_printf(text, " %s %s.", cited[i][1], list);
    }
    text->str[0] = g_ascii_toupper(text->str[0]);
    return g_string_free(text, FALSE);
}

static char *describe_suspects(const Fleet *fleet, const char *members)
{
    const GPtrArray *suspects = fleet->blame.suspects;
    guint firm = 0;
    while (firm < suspects->len && !((const Suspect *)suspects->pdata[firm])->provisional)
        firm++;
    guint count = firm ? firm : suspects->len;
    g_autoptr(GPtrArray) clauses = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < MIN(count, 2); i++) {
        g_autofree char *name = suspect_name(fleet, suspects->pdata[i]);
        g_autofree char *fault = suspect_fault(suspects->pdata[i]);
        g_ptr_array_add(clauses, g_strjoin(" ", name, fault, NULL));
    }
    if (count > 2)
        g_ptr_array_add(clauses, g_strdup_printf("and %u more", count - 2));
    g_autofree char *list = texts_join(clauses, "; ");
    g_autofree char *parts = count_format(count, firm ? "faulty part" : "provisional suspect");
    g_autofree char *rest = g_strdup_printf(" Another %u %s provisional.", suspects->len - count,
                                            suspects->len - count == 1 ? "is" : "are");
    return g_strdup_printf("%s among %s: %s.%s", parts, members, list,
                           count < suspects->len ? rest : "");
}

char *fleet_headline(const Fleet *fleet, double threshold)
{
    bool by_host = g_str_equal(fleet->key, "host");
    g_autofree char *count = count_format(fleet->members->len, by_host ? "host" : "value");
    g_autofree char *members = g_strconcat(count, by_host ? NULL : " of ", fleet->key, NULL);
    g_autofree char *least = percent_format(fleet->judgement.detectable - 1);
    if (fleet->blame.suspects->len)
        return describe_suspects(fleet, members);
    if (fleet->bad_teams->len) {
        const Team *worst = fleet->bad_teams->pdata[0];
        g_autofree char *verdict = worst->failure ? g_strdup("failed") : ratio_format(worst->ratio);
        return g_strdup_printf(
            "%u job%s among %s failed or ran slowly, and no one part accounts for "
            "that. The worst is %s (%s).",
            fleet->bad_teams->len, text_plural(fleet->bad_teams->len), members, worst->name,
            verdict);
    }
    if (fleet->is_unfinished && fleet->members->len == 0)
        return g_strdup("The scan stopped before it had measured anything.");
    if (fleet->is_unfinished)
        return g_strdup_printf("The scan of %s is unfinished, with no suspect so far.", members);
    g_autofree char *erratic = text_list(fleet->erratic, MAX_NAMED);
    if (fleet->erratic->len)
        return g_strdup_printf("No part among %s is slow every time, but several launches were far "
                               "slower on %s.",
                               members, erratic);
    if (isnan(fleet->judgement.detectable) && 2 * fleet->all->disturbed > fleet->all->newest)
        return g_strdup_printf("Too little to judge %s: other processes disturbed most "
                               "measurements. Measure again on idle hosts.",
                               members);
    if (fleet->small_lags->len)
        return g_strdup_printf(
            "No part is blamed among %s. Some pairs are slower in messages under 1 MiB only, as "
            "across a further switch. The topology would tell.",
            members);
    if (isnan(fleet->judgement.detectable))
        return g_strdup_printf(
            "Too little to judge %s: it takes a case that at least %d hosts, pairs "
            "or devices of one kind ran apart. Between hosts it takes messages of 1 MiB, or the "
            "topology.",
            members, LEAST_TEAMS);
    if (fleet->judgement.detectable / (1 + threshold) >= MOST_DETECTABLE)
        return g_strdup_printf(
            "Too noisy to judge %s: only a part that is %s slower would be found.", members, least);
    return g_strdup_printf("No outlier among %s.%s", members,
                           fleet->unjudged->len ? " But not all could be judged." : "");
}

static void advise_on_unsure(const Fleet *fleet, GPtrArray *findings)
{
    g_autoptr(GPtrArray) teams = g_ptr_array_new();
    g_autoptr(GPtrArray) rivals = g_ptr_array_new();
    for (guint i = 0; i < fleet->blame.unsure->len; i++) {
        const Team *team = fleet->blame.unsure->pdata[i];
        g_ptr_array_add(teams, (gpointer)team->name);
        for (guint r = 0; i < MAX_NAMED && r < fleet->blame.rivals->len; r++) {
            g_autofree char *name = suspect_name(fleet, fleet->blame.rivals->pdata[r]);
            if (suspect_is_in(fleet->blame.rivals->pdata[r], team))
                g_ptr_array_add(rivals, (gpointer)intern(name));
        }
    }
    texts_sort_unique(teams);
    texts_sort_unique(rivals);
    for (guint i = 0; i < teams->len; i++) {
        g_autofree char *enclosed = g_strdup_printf("(%s)", (const char *)teams->pdata[i]);
        teams->pdata[i] = (gpointer)intern(enclosed);
    }
    g_autofree char *list = text_list(teams, MAX_NAMED);
    g_autofree char *parts = text_list(rivals, MAX_NAMED + MAX_NAMED);
    if (teams->len == 0)
        return;
    findings_add(findings, FINDING_PATTERN,
                 "For %s, the data cannot tell apart %s%sthe links between them.", list, parts,
                 *parts ? ", or " : "their hosts and ");
    findings_add(findings, FINDING_NEXT_STEP,
                 "Run each host of those jobs with a partner that passed, or run ddlb-run --scan.");
}

void fleet_advise(const Fleet *fleet, GPtrArray *findings)
{
    g_autoptr(GPtrArray) drained = g_ptr_array_new();
    bool fabric = false;
    bool provisional = false;
    bool setting = false;
    bool strangers = false;
    for (guint i = 0; i < fleet->blame.suspects->len; i++) {
        const Suspect *suspect = fleet->blame.suspects->pdata[i];
        provisional |= suspect->provisional && !suspect->is_stranger;
        strangers |= suspect->is_stranger;
        setting |= suspect->kind == SUSPECT_SETTING;
        fabric |= !suspect->provisional && !suspect_is_of_one_host(suspect) &&
                  suspect->kind != SUSPECT_SETTING;
        if (suspect_is_to_drain(suspect))
            g_ptr_array_add(drained, suspect->hosts->pdata[0]);
    }
    texts_sort_unique(drained);
    g_autofree char *list = hosts_describe(drained);
    if (drained->len && g_str_equal(fleet->key, "host"))
        findings_add(findings, FINDING_NEXT_STEP, "Drain %s.", list);
    if (fabric)
        findings_add(findings, FINDING_NEXT_STEP,
                     "Check the cables, ports and routes of the faulty paths between hosts. "
                     "Draining a host does not repair them.");
    if (setting)
        findings_add(
            findings, FINDING_NEXT_STEP,
            "Run those jobs again with the settings and versions of the jobs that did well. "
            "No host is blamed for them until then.");
    if (strangers)
        findings_add(
            findings, FINDING_NEXT_STEP,
            "Several hosts are equally slow, as if they shared a switch with a slow uplink. "
            "Run them with each other, or give --topology.");
    if (provisional && fleet->has_lone_host)
        findings_add(findings, FINDING_NEXT_STEP,
                     "A slow pair of devices can be how the host is wired. Scan it together with "
                     "another host of its kind.");
    if (provisional)
        findings_add(findings, FINDING_NEXT_STEP,
                     "One launch can be slow or fail by accident. Run the jobs again where a fault "
                     "is provisional, and then give the old and the new results together.");
    if (fleet->small_lags->len && fleet->bad_teams->len == 0)
        findings_add(findings, FINDING_NEXT_STEP, "Give the switches' layout with --topology.");
    if (fleet->is_unfinished)
        findings_add(findings, FINDING_NEXT_STEP,
                     "Finish the scan with the same command and --resume.");
    advise_on_unsure(fleet, findings);
}
