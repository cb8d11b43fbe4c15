/* Files from which NCCL's example tuner and Open MPI choose by size. A range has a row only where a
 * setting firmly beats the default. */
#include "store/base/program.h"
#include "store/present/format.h"
#include "store/present/questions/tuning.h"

#include <inttypes.h>

#define OMPI_PREFIX "OMPI_MCA_coll_tuned_"

static const struct {
    const char *primitive;
    const char *nccl; /* or NULL */
    const char *ompi;
    int ompi_number;
} collectives[] = {
    {"all_gather", "allgather", "allgather", 0},
    {"all_reduce", "allreduce", "allreduce", 2},
    {"all_to_all", NULL, "alltoall", 3},
    {"broadcast", "broadcast", "bcast", 7},
    {"reduce", "reduce", "reduce", 11},
    {"reduce_scatter", "reducescatter", "reduce_scatter_block", 13},
};

/* One measured size, with its row's text; NULL where the default is to stay. */
typedef struct {
    size_t collective;
    int64_t ranks, nodes;
    int64_t first, last; /* bytes */
    const char *choice;  /* interned */
} Range;

#define range_at(ranges, index) (&g_array_index(ranges, Range, index))

typedef struct {
    const char *name;
    const char *variables; /* a pattern for those that it can express */
    bool has_nodes;
    bool (*spell)(const Ranking *ranking, const Choice *winner, Range *range, GError **error);
} Tuner;

static const char *one_of(const char *text, const char *const *known)
{
    g_autofree char *plain = text ? text_squeeze(text) : NULL;
    for (; plain && *known; known++) {
        g_autofree char *each = text_squeeze(*known);
        if (g_str_equal(plain, each))
            return *known;
    }
    return NULL;
}

/* A row names both an algorithm and a protocol, so the one that was left to NCCL must be known. */
static const char *nccl_part(const Ranking *ranking, const Choice *winner, const char *variable,
                             const char *fact, const char *const *known, GError **error)
{
    const char *text = tuning_setting(ranking, winner->name, variable);
    const Launch *launch = side_newest(&winner->side);
    g_autoptr(GPtrArray) seen = query_values(launch->run, launch->run_case, fact);
    const char *name = one_of(text ? text : seen->len == 1 ? seen->pdata[0] : NULL, known);
    if (!name && text)
        error_set(error, ERROR_INPUT, "--format nccl-tuner cannot express %s=%s", variable, text);
    else if (!name)
        error_set(
            error, ERROR_INPUT,
            "--format nccl-tuner: a row names an algorithm and a protocol, and the launches of "
            "'%s' neither set %s nor record NCCL's choice; vary both, or measure with ddlb-run",
            winner->name, variable);
    return name;
}

static bool spell_nccl(const Ranking *ranking, const Choice *winner, Range *range, GError **error)
{
    if (!collectives[range->collective].nccl)
        return true;
    const char *algorithm = nccl_part(
        ranking, winner, "NCCL_ALGO", "nccl_algorithm",
        NAMES("tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"),
        error);
    const char *protocol = algorithm ? nccl_part(ranking, winner, "NCCL_PROTO", "nccl_protocol",
                                                 NAMES("ll", "ll128", "simple"), error)
                                     : NULL;
    g_autofree char *text = protocol ? g_strconcat(algorithm, ",", protocol, NULL) : NULL;
    range->choice = intern(text);
    return protocol != NULL;
}

static bool spell_ompi(const Ranking *ranking, const Choice *winner, Range *range, GError **error)
{
    g_autofree char *variable =
        g_strconcat(OMPI_PREFIX, collectives[range->collective].ompi, "_algorithm", NULL);
    range->choice = tuning_setting(ranking, winner->name, variable);
    return !range->choice || g_ascii_string_to_unsigned(range->choice, 10, 0, 99, NULL, NULL) ||
           error_false(error, ERROR_INPUT,
                       "--format ompi-rules cannot express %s=%s; give the algorithm's number",
                       variable, range->choice);
}

static const Tuner nccl = {"nccl-tuner", "^NCCL_(ALGO|PROTO)$", true, spell_nccl};
static const Tuner ompi = {"ompi-rules", "^" OMPI_PREFIX "([a-z_]+_algorithm|use_dynamic_rules)$",
                           false, spell_ompi};

static bool check_ranking(const Ranking *ranking, const Tuner *tuner, GError **error)
{
    g_autoptr(GPtrArray) variables = tuning_variables(ranking);
    for (guint i = 0; i < MAX(variables->len, 1); i++) {
        const char *name = variables->len ? variables->pdata[i] : ranking->key;
        if (!g_regex_match_simple(tuner->variables, name, G_REGEX_RAW, 0))
            return error_false(error, ERROR_INPUT, "--format %s cannot express %s", tuner->name,
                               name);
    }
    return tuning_default(ranking) ||
           error_false(
               error, ERROR_INPUT,
               "--format %s needs launches that leave %s unset, to know what beats the default",
               tuner->name, (const char *)variables->pdata[0]);
}

static bool add_sizes(GArray *ranges, const Ranking *ranking, const Tuner *tuner, GError **error)
{
    const char *plain = tuning_default(ranking);
    for (guint i = 0; i < ranking->orders->len; i++) {
        const CaseOrder *order = ranking->orders->pdata[i];
        const CaseKey *key = &order->key;
        Range range = {0,          key->ranks, tuner->has_nodes ? key->nodes : 0,
                       key->bytes, key->bytes, NULL};
        while (range.collective < G_N_ELEMENTS(collectives) &&
               !g_str_equal(collectives[range.collective].primitive, key->primitive))
            range.collective++;
        if (range.collective == G_N_ELEMENTS(collectives) || key->bytes <= 0 || key->ranks < 2 ||
            range.nodes < 0 || key->params || key->place)
            continue;
        const Choice *winner = tuning_winner(order, plain);
        if (winner && !ranking_failures(ranking, winner->name) &&
            !tuner->spell(ranking, winner, &range, error))
            return false;
        g_array_append_val(ranges, range);
    }
    return true;
}

static int by_job(const Range *a, const Range *b)
{
    return a->collective != b->collective ? (int)a->collective - (int)b->collective
           : a->ranks != b->ranks         ? (int)(a->ranks - b->ranks)
                                          : (int)(a->nodes - b->nodes);
}

static int by_size(gconstpointer first, gconstpointer second)
{
    const Range *a = first;
    const Range *b = second;
    return by_job(a, b) ? by_job(a, b) : (a->first > b->first) - (a->first < b->first);
}

/* A size that several types or placements ran keeps its choice only if they agree. */
static void join_ranges(GArray *ranges, bool of_one_size)
{
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const Range *next = range_at(ranges, i);
        Range *last = kept ? range_at(ranges, kept - 1) : NULL;
        if (!last || by_job(last, next) ||
            (of_one_size ? last->first != next->first : last->choice != next->choice)) {
            *range_at(ranges, kept++) = *next;
            continue;
        }
        last->last = next->last;
        last->choice = last->choice == next->choice ? last->choice : NULL;
    }
    g_array_set_size(ranges, kept);
}

static GArray *ranges_of(const Analysis *analysis, const Tuner *tuner, GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    if (analysis->rankings->len != 1) {
        error_set(error, ERROR_INPUT,
                  "--format %s is for one ranking; give --best, and choose one cluster and version "
                  "with --where",
                  tuner->name);
        return NULL;
    }
    if (!check_ranking(analysis->rankings->pdata[0], tuner, error) ||
        !add_sizes(ranges, analysis->rankings->pdata[0], tuner, error))
        return NULL;
    g_array_sort(ranges, by_size);
    join_ranges(ranges, true);
    join_ranges(ranges, false);
    for (guint i = ranges->len; i-- > 0;)
        if (!range_at(ranges, i)->choice)
            g_array_remove_index(ranges, i);
    return g_steal_pointer(&ranges);
}

static bool check(const Analysis *analysis, const Tuner *tuner, GError **error)
{
    g_autoptr(GArray) ranges = ranges_of(analysis, tuner, error);
    if (ranges && ranges->len == 0)
        program_warn("no value is proven faster than the default, so the file has no rule");
    return ranges != NULL;
}

static bool check_nccl(const Analysis *analysis, GError **error)
{
    return check(analysis, &nccl, error);
}

static bool check_ompi(const Analysis *analysis, GError **error)
{
    return check(analysis, &ompi, error);
}

static void write_nccl(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GArray) ranges = ranges_of(analysis, &nccl, NULL);
    fputs("# collective,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks\n", stream);
    for (guint i = 0; ranges && i < ranges->len; i++) {
        const Range *range = range_at(ranges, i);
        fprintf(stream, "%s,%" PRId64 ",%" PRId64 ",%s,-1,%" PRId64 ",%" PRId64 "\n",
                collectives[range->collective].nccl, range->first, range->last, range->choice,
                range->nodes, range->ranks);
    }
}

static guint count_lines(const char *text, const char *mark)
{
    guint count = 0;
    for (const char *at = text; (at = strstr(at, mark)); at++)
        count++;
    return count;
}

/* A rule holds from its size and its ranks on, so algorithm 0, the default, must end each. Gives
 * the index after the job's ranges. */
static guint append_job(GString *text, const GArray *ranges, guint first)
{
    const Range *job = range_at(ranges, first);
    g_autoptr(GString) rules = g_string_new("0 0 0 0\n");
    guint end = first;
    for (; end < ranges->len && by_job(job, range_at(ranges, end)) == 0; end++) {
        const Range *range = range_at(ranges, end);
        g_string_append_printf(rules, "%" PRId64 " %s 0 0\n", range->first, range->choice);
        if (end + 1 == ranges->len || by_job(job, range + 1) || range[1].first > range->last + 1)
            g_string_append_printf(rules, "%" PRId64 " 0 0 0\n", range->last + 1);
    }
    g_string_append_printf(text, "%" PRId64 " # ranks\n%u # sizes\n%s", job->ranks,
                           count_lines(rules->str, "\n"), rules->str);
    const Range *next = end < ranges->len ? range_at(ranges, end) : NULL;
    if (!next || next->collective != job->collective || next->ranks > job->ranks + 1)
        g_string_append_printf(text, "%" PRId64 " # ranks\n1 # sizes\n0 0 0 0\n", job->ranks + 1);
    return end;
}

static void write_ompi(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GArray) ranges = ranges_of(analysis, &ompi, NULL);
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; ranges && i < ranges->len;) {
        size_t collective = range_at(ranges, i)->collective;
        g_autoptr(GString) jobs = g_string_new("1 # ranks\n1 # sizes\n0 0 0 0\n");
        while (i < ranges->len && range_at(ranges, i)->collective == collective)
            i = append_job(jobs, ranges, i);
        g_string_append_printf(all, "%d # %s\n%u # sizes of job\n%s",
                               collectives[collective].ompi_number, collectives[collective].ompi,
                               count_lines(jobs->str, "# ranks"), jobs->str);
    }
    fprintf(stream, "%u # collectives\n%s", count_lines(all->str, "# sizes of job"), all->str);
}

const Format nccl_tuner_format = {.name = "nccl-tuner", .write = write_nccl, .check = check_nccl};
const Format ompi_rules_format = {.name = "ompi-rules", .write = write_ompi, .check = check_ompi};
