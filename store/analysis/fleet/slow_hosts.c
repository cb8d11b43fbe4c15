/* A fault may slow only some work, so hosts are ranked over several views of the sweep: all of it,
 * each family of cases, and each family's shorter and longer half. */
#include "store/analysis/comparison/rule.h"
#include "store/analysis/findings.h"
#include "store/analysis/fleet/teams.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

#define LEAST_HOST_SPREAD 0.01
#define MEDIAN_DISTANCE_TO_SPREAD 1.4826 /* for normal noise */
#define LEAST_CASES_IN_FAMILY 2
#define LEAST_CASES_IN_HALF 3

typedef struct {
    char *name;
    GArray *cases; /* guint: indices into the ran's */
} View;

static void view_clear(gpointer data)
{
    View *view = data;
    g_free(view->name);
    g_array_unref(view->cases);
}

static void add_view(GArray *views, char *name, const GArray *cases, guint first, guint end)
{
    View view = {name, g_array_new(FALSE, FALSE, sizeof(guint))};
    for (guint i = first; i < end; i++)
        g_array_append_val(view.cases, g_array_index(cases, guint, i));
    g_array_append_val(views, view);
}

static int compare_times(gconstpointer a, gconstpointer b, gpointer cases)
{
    const FleetCase *first = ((const GPtrArray *)cases)->pdata[*(const guint *)a];
    const FleetCase *second = ((const GPtrArray *)cases)->pdata[*(const guint *)b];
    return (first->time > second->time) - (first->time < second->time);
}

static const char *family_of(const CaseKey *key)
{
    const char *impl = key->impl ? key->impl : "";
    g_autoptr(GString) name = g_string_new(key->primitive);
    g_string_append_printf(name, " %.*s", (int)strcspn(impl, ";"), impl);
    if (key->nodes > 1)
        g_string_append_printf(name, " %" G_GINT64_FORMAT "-node", key->nodes);
    return intern(g_strstrip(name->str));
}

static void add_family(GArray *views, const char *name, GArray *cases, guint all)
{
    guint count = cases->len;
    if (count >= LEAST_CASES_IN_FAMILY && count < all)
        add_view(views, g_strdup_printf("the %u %s cases", count, name), cases, 0, count);
    if (count < 2 * LEAST_CASES_IN_HALF)
        return;
    guint half = count / 2;
    add_view(views, g_strdup_printf("the %u shortest %s cases", half, name), cases, 0, half);
    add_view(views, g_strdup_printf("the %u longest %s cases", half, name), cases, count - half,
             count);
}

/* The whole sweep comes first. */
static GArray *views_of(const Teams *ran)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < ran->cases->len; i++)
        if (!isnan(((const FleetCase *)ran->cases->pdata[i])->time))
            g_array_append_val(all, i);
    g_array_sort_with_data(all, compare_times, ran->cases);

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) families =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < all->len; i++) {
        guint index = g_array_index(all, guint, i);
        gpointer name = (gpointer)family_of(&((const FleetCase *)ran->cases->pdata[index])->key);
        if (!g_hash_table_contains(families, name)) {
            g_ptr_array_add(names, name);
            g_hash_table_insert(families, name, g_array_new(FALSE, FALSE, sizeof(guint)));
        }
        g_array_append_val((GArray *)g_hash_table_lookup(families, name), index);
    }

    GArray *views = g_array_new(FALSE, FALSE, sizeof(View));
    g_array_set_clear_func(views, view_clear);
    add_view(views, g_strdup("the whole sweep"), all, 0, all->len);
    for (guint i = 0; i < names->len; i++)
        add_family(views, names->pdata[i], g_hash_table_lookup(families, names->pdata[i]),
                   all->len);
    return views;
}

static double host_lag(const Host *host, const View *view)
{
    g_autoptr(GArray) lags = values_new();
    for (guint i = 0; i < view->cases->len; i++) {
        double lag = host->lags[g_array_index(view->cases, guint, i)];
        if (!isnan(lag))
            values_add(lags, lag);
    }
    return values_median(lags);
}

/* The lag beyond which a host is slow; NAN if too few have one. A median distance is worth about a
 * third of the hosts in degrees of freedom, and the least spread lends a few more. */
static double limit_of(const GArray *lags, double threshold, double significance)
{
    g_autoptr(GArray) distances = values_new();
    for (guint i = 0; i < lags->len; i++)
        if (!isnan(value_at(lags, i)))
            values_add(distances, value_at(lags, i));
    guint hosts = distances->len;
    if (hosts < LEAST_TEAMS)
        return NAN;
    double centre = values_median(distances);
    for (guint i = 0; i < hosts; i++)
        value_at(distances, i) = fabs(value_at(distances, i) - centre);
    double spread = fmax(MEDIAN_DISTANCE_TO_SPREAD * values_median(distances), LEAST_HOST_SPREAD);
    double freedom = fmin(hosts - 1, 4 + (hosts - 1) / 3.0);
    return centre + log1p(threshold) + student_critical(significance / hosts, freedom) * spread;
}

static void note_slow(FleetMember *member, double lag, const View *view)
{
    g_autofree char *longer = percent_format(expm1(lag));
    member->ratio = exp(lag);
    g_free(member->reason);
    member->reason =
        g_strdup_printf("It takes %s longer than the fleet over %s.", longer, view->name);
}

/* Half of the chance of a false alarm goes to the whole sweep, and the other views share the rest.
 */
GPtrArray *teams_slow_hosts(const Teams *ran, Fleet *fleet)
{
    g_autoptr(GArray) views = views_of(ran);
    g_autoptr(GArray) lags = values_new();
    GPtrArray *slow = g_ptr_array_new();
    for (guint v = 0; v < views->len; v++) {
        const View *view = &g_array_index(views, View, v);
        g_array_set_size(lags, 0);
        for (guint h = 0; h < ran->hosts->len; h++)
            values_add(lags, host_lag(ran->hosts->pdata[h], view));
        double limit =
            limit_of(lags, fleet->threshold, SIGNIFICANCE / 2 / (v ? views->len - 1 : 1));
        if (v == 0)
            fleet->detectable = exp(limit);

        for (guint h = 0; h < ran->hosts->len; h++) {
            Host *host = ran->hosts->pdata[h];
            double lag = value_at(lags, h);
            if (v == 0)
                host->member->ratio = exp(lag);
            /* A narrower view replaces a wider one only if it shows a much greater lag. */
            bool is_known = host->member->reason != NULL;
            if (!(lag > limit) || (is_known && lag < 1.5 * log(host->member->ratio)))
                continue;
            note_slow(host->member, lag, view);
            if (!is_known)
                g_ptr_array_add(slow, host);
        }
    }
    return slow;
}
