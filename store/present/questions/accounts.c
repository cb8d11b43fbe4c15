#include "store/present/questions/accounts.h"

#include "store/base/host_list.h"
#include "store/base/text.h"
#include "store/present/questions/fleet_words.h"
#include "store/workload/metrics.h"

#include <math.h>

#define MOST_LINKS_APART 2

static void account_free(gpointer data)
{
    Account *account = data;
    g_free(account->title);
    g_free(account->brief);
    g_free(account->text);
    g_ptr_array_unref(account->jobs);
    g_free(account);
}

static Account *account_of(const Fleet *fleet, const Suspect *suspect)
{
    char *title = suspect_name(fleet, suspect);
    title[0] = g_ascii_toupper(title[0]);
    g_autofree char *fault = suspect_fault(suspect);
    char *brief =
        g_strconcat(title, " ", fault, suspect->provisional ? ". This is provisional." : ".", NULL);
    Account account = {suspect, title, brief, suspect_describe(fleet, suspect),
                       g_ptr_array_ref(suspect->bad)};
    return g_memdup2(&account, sizeof account);
}

/* Each host is named once, with the partners that no earlier host has named. */
static char *links_list(const GPtrArray *suspects)
{
    g_autoptr(GPtrArray) clauses = g_ptr_array_new_with_free_func(g_free);
    for (guint first = 0, end = 0; first < suspects->len; first = end) {
        const char *host = ((const Suspect *)suspects->pdata[first])->hosts->pdata[0];
        g_autoptr(GPtrArray) partners = g_ptr_array_new();
        for (; end < suspects->len &&
               ((const Suspect *)suspects->pdata[end])->hosts->pdata[0] == host;
             end++)
            g_ptr_array_add(partners, ((const Suspect *)suspects->pdata[end])->hosts->pdata[1]);
        texts_sort_unique(partners);
        g_autofree char *list = host_list_fold(partners);
        g_ptr_array_add(clauses, g_strconcat(host, " with ", list, NULL));
    }
    return texts_join(clauses, "; ");
}

static int by_first_host(gconstpointer a, gconstpointer b)
{
    return text_compare((*(Suspect *const *)a)->hosts->pdata[0],
                        (*(Suspect *const *)b)->hosts->pdata[0]);
}

static Account *account_of_links(GPtrArray *links, bool failed)
{
    g_ptr_array_sort(links, by_first_host);
    GPtrArray *jobs = g_ptr_array_new();
    guint provisional = 0;
    for (guint i = 0; i < links->len; i++) {
        g_ptr_array_extend(jobs, ((const Suspect *)links->pdata[i])->bad, NULL, NULL);
        provisional += ((const Suspect *)links->pdata[i])->provisional;
    }
    g_autofree char *doubt = g_strdup_printf(" (%u of them provisional)", provisional);
    g_autofree char *list = links_list(links);
    char *text = failed
                     ? g_strdup_printf("Jobs failed on %u links%s: %s.", links->len,
                                       provisional ? doubt : "", list)
                     : g_strdup_printf(
                           "%u links were slow, in too few launches to be sure (provisional): %s.",
                           links->len, list);
    Account account = {NULL,
                       g_strdup(failed ? "Links on which jobs failed" : "Links that may be slow"),
                       g_strdup(text), text, jobs};
    return g_memdup2(&account, sizeof account);
}

GPtrArray *accounts_new(const Fleet *fleet, guint limit, guint *left_out)
{
    const GPtrArray *suspects = fleet->blame.suspects;
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    g_autoptr(GPtrArray) slow = g_ptr_array_new();
    g_autofree GPtrArray **kinds = g_new0(GPtrArray *, suspects->len);
    for (guint i = 0; i < suspects->len; i++) {
        const Suspect *suspect = suspects->pdata[i];
        if (suspect->kind == SUSPECT_LINK && suspect->hosts->len == 2 &&
            (suspect->failed || suspect->provisional))
            g_ptr_array_add(kinds[i] = suspect->failed ? failed : slow, suspects->pdata[i]);
    }
    GPtrArray *accounts = g_ptr_array_new_with_free_func(account_free);
    guint firm = 0;
    *left_out = 0;
    for (guint i = 0; i < suspects->len; i++) {
        if (kinds[i] && kinds[i]->len > MOST_LINKS_APART)
            continue;
        if (accounts->len < limit)
            g_ptr_array_add(accounts, account_of(fleet, suspects->pdata[i]));
        else
            ++*left_out;
        firm = ((const Suspect *)suspects->pdata[i])->provisional ? firm : accounts->len;
    }
    if (failed->len > MOST_LINKS_APART)
        g_ptr_array_insert(accounts, (gint)firm, account_of_links(failed, true));
    if (slow->len > MOST_LINKS_APART)
        g_ptr_array_add(accounts, account_of_links(slow, false));
    return accounts;
}

void jobs_tabulate(Sheet *sheet, const GPtrArray *jobs)
{
    for (guint i = 0; i < jobs->len; i++) {
        const Team *job = jobs->pdata[i];
        double time = job->failure ? NAN : job->time_us;
        double usual = job->failure ? NAN : job->usual_us;
        bool moves_data = !job->failure && !(metric_tflops(&job->to, 1) > 0);
        guint launches = job->witnesses->len;
        sheet_add(sheet, true, cell_text("job", job->name),
                  cell_figure("launches",
                              g_strdup_printf("%u of %u", launches, MAX(job->launches, launches))),
                  cell_ratio("median time", job->failure ? NAN : job->ratio),
                  cell_real("GB/s", moves_data ? metric_busbw_gbs(&job->to, time) : NAN),
                  cell_real("usual GB/s", moves_data ? metric_busbw_gbs(&job->to, usual) : NAN),
                  cell_real("TFLOP/s", metric_tflops(&job->to, time)),
                  cell_real("usual TFLOP/s", metric_tflops(&job->to, usual)),
                  cell_take("test or failure", team_describe(job)));
    }
}
