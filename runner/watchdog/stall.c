#include "runner/watchdog/stall.h"

#include "store/base/text.h"

#include <glib/gstdio.h>

#define GROUP "report"
#define MAX_HOSTS_NAMED 8

#define statement_at(reports, index) (&g_array_index(reports, StallReport, index))

static char *statement_path(const char *folder, int rank)
{
    return g_strdup_printf("%s/%d", folder, rank);
}

bool stall_report_write(const char *folder, const StallReport *report)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_string(file, GROUP, "host", report->host);
    g_key_file_set_int64(file, GROUP, "step", report->step);
    g_key_file_set_int64(file, GROUP, "stage_number", report->stage_number);
    g_key_file_set_string(file, GROUP, "place", report->place);
    if (report->network)
        g_key_file_set_string(file, GROUP, "network", report->network);
    g_autofree char *path = statement_path(folder, report->rank);
    g_mkdir(folder, 0777);
    return !g_file_test(folder, G_FILE_TEST_IS_SYMLINK) &&
           g_key_file_save_to_file(file, path, NULL);
}

void stall_report_remove(const char *folder, int rank)
{
    g_autofree char *path = statement_path(folder, rank);
    if (!g_file_test(folder, G_FILE_TEST_IS_SYMLINK))
        g_unlink(path);
    g_rmdir(folder);
}

static const char *read_text(GKeyFile *file, const char *key)
{
    g_autofree char *text = g_key_file_get_string(file, GROUP, key, NULL);
    return intern(text);
}

static bool read_statement(const char *folder, int rank, StallReport *report)
{
    g_autofree char *path = statement_path(folder, rank);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
        return false;
    *report = (StallReport){
        .rank = rank,
        .host = read_text(file, "host"),
        .step = g_key_file_get_int64(file, GROUP, "step", NULL),
        .stage_number = g_key_file_get_int64(file, GROUP, "stage_number", NULL),
        .place = read_text(file, "place"),
        .network = read_text(file, "network"),
    };
    return report->host && report->place;
}

bool stall_lower_rank_reported(const char *folder, int rank)
{
    StallReport report;
    for (int lower = 0; lower < rank; lower++)
        if (read_statement(folder, lower, &report))
            return true;
    return false;
}

GArray *stall_collect(const char *folder, const StallReport *own, int ranks)
{
    GArray *reports = g_array_new(FALSE, FALSE, sizeof(StallReport));
    for (int rank = 0; rank < ranks; rank++) {
        StallReport report = *own;
        if (rank == own->rank || read_statement(folder, rank, &report))
            g_array_append_val(reports, report);
    }
    return reports;
}

/* "ranks 0-3, 7 (on a, b)". `hosts` is by rank, with NULL where unknown. */
static char *describe_ranks(const GArray *ranks, const char *const *hosts)
{
    const int *rank = (const int *)ranks->data;
    GString *text = g_string_new(ranks->len == 1 ? "rank" : "ranks");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < ranks->len; i++) {
        bool follows = i > 0 && rank[i - 1] + 1 == rank[i];
        bool continues = i + 1 < ranks->len && rank[i] + 1 == rank[i + 1];
        if (!follows || !continues)
            g_string_append_printf(text, "%s%d", follows ? "-" : i > 0 ? ", " : " ", rank[i]);
        if (hosts[rank[i]])
            g_ptr_array_add(names, (gpointer)intern(hosts[rank[i]]));
    }
    texts_sort_unique(names);
    g_autofree char *list = text_list(names, MAX_HOSTS_NAMED);
    if (names->len > 0)
        g_string_append_printf(text, " (on %s)", list);
    return g_string_free(text, FALSE);
}

static int furthest_first(gconstpointer first, gconstpointer second)
{
    const StallReport *a = first;
    const StallReport *b = second;
    if (a->step != b->step)
        return a->step > b->step ? -1 : 1;
    if (a->stage_number != b->stage_number)
        return a->stage_number > b->stage_number ? -1 : 1;
    return text_compare(a->place, b->place);
}

static void G_GNUC_PRINTF(2, 3) add_line(GStrvBuilder *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(lines, line);
}

static bool are_of_one_host(const GArray *reports)
{
    for (guint i = 1; i < reports->len; i++)
        if (statement_at(reports, i)->host != statement_at(reports, 0)->host)
            return false;
    return true;
}

static void add_silent_ranks(GStrvBuilder *lines, const GArray *reports, int ranks,
                             const char *const *hosts)
{
    g_autoptr(GArray) silent = g_array_new(FALSE, FALSE, sizeof(int));
    guint next = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (next < reports->len && statement_at(reports, next)->rank == rank)
            next++;
        else
            g_array_append_val(silent, rank);
    }
    if (silent->len == 0)
        return;
    g_autofree char *who = describe_ranks(silent, hosts);
    bool is_near = !hosts[g_array_index(silent, int, 0)];
    for (guint i = 0; i < silent->len; i++)
        is_near |=
            g_strcmp0(hosts[g_array_index(silent, int, i)], statement_at(reports, 0)->host) == 0;
    if (is_near || !are_of_one_host(reports))
        add_line(lines, "%s never arrived, and gave no sign of life", who);
    else
        add_line(
            lines,
            "%s left no report: the other hosts are stopped, or do not share the output's folder",
            who);
}

GStrv stall_findings(const GArray *reports, int ranks, const char *const *hosts)
{
    g_autofree const char **known = g_new0(const char *, (gsize)ranks);
    for (int rank = 0; hosts && rank < ranks; rank++)
        known[rank] = hosts[rank];
    for (guint i = 0; i < reports->len; i++)
        known[statement_at(reports, i)->rank] = statement_at(reports, i)->host;

    g_autoptr(GArray) sorted = g_array_copy((GArray *)reports);
    g_array_sort(sorted, furthest_first);
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    for (guint first = 0, end = 0; first < sorted->len; first = end) {
        const StallReport *leader = statement_at(sorted, first);
        g_autoptr(GArray) group = g_array_new(FALSE, FALSE, sizeof(int));
        for (; end < sorted->len && furthest_first(leader, statement_at(sorted, end)) == 0; end++)
            g_array_append_val(group, statement_at(sorted, end)->rank);
        g_autofree char *who = describe_ranks(group, known);
        const char *verb = group->len == 1 ? "is" : "are";
        if (first > 0)
            add_line(lines, "%s never arrived, and %s still in %s", who, verb, leader->place);
        else if ((int)group->len == ranks && ranks > 1)
            add_line(lines, "all ranks arrived: %s are waiting in %s", who, leader->place);
        else
            add_line(lines, "%s %s waiting in %s", who, verb, leader->place);
    }
    add_silent_ranks(lines, reports, ranks, known);
    return g_strv_builder_end(lines);
}

/* Returns whether NCCL had started anywhere. */
static bool add_networks(GStrvBuilder *lines, const GArray *reports)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < reports->len; i++) {
        const StallReport *report = statement_at(reports, i);
        if (report->network && g_hash_table_add(seen, (gpointer)report->host))
            add_line(lines, "NCCL on %s: %s", report->host, report->network);
    }
    return g_hash_table_size(seen) > 0;
}

GStrv stall_advice(const GArray *reports, int ranks)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    if ((int)reports->len < ranks)
        add_line(lines, "a silent rank is stopped or dead, never started, or cannot write to the "
                        "output's folder: look at its host");
    else if (ranks > 1 && add_networks(lines, reports))
        add_line(lines, "if these interfaces cannot reach each other, set NCCL_SOCKET_IFNAME or "
                        "NCCL_IB_HCA; to find the transport at fault, try NCCL_IB_DISABLE=1, then "
                        "NCCL_P2P_DISABLE=1; ddlb-run --check tests the set-up");
    else if (ranks > 1 && are_of_one_host(reports))
        add_line(lines,
                 "all ranks are on one host, so look at its GPUs, its load and its /dev/shm");
    else if (ranks > 1)
        add_line(lines, "NCCL has not started, so suspect MPI: check the links and firewalls "
                        "between the hosts, and name an interface that they share in "
                        "OMPI_MCA_btl_tcp_if_include or UCX_NET_DEVICES");
    add_line(lines, "if one step really takes this long, raise --timeout");
    return g_strv_builder_end(lines);
}
