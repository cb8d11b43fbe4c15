/* Until 2025 nccl-tests did not print which collective it ran, and a pasted table has no list of
 * ranks. Its columns often allow only one answer: whether there is an operation and a root, how
 * size relates to count, and how the bus bandwidth relates to the algorithm's. */
#include "store/formats/import/log_context.h"
#include "store/formats/import/nccl_table.h"
#include "store/workload/dtypes.h"
#include "store/workload/primitives.h"

#include <inttypes.h>
#include <math.h>

/* Since the table has counted wrong elements, sendrecv has printed a "sum" that means nothing. */
typedef enum { NEVER, ALWAYS, WITH_WRONG_COUNT } Presence;

typedef struct {
    const char *primitive;
    Presence redop;
    bool has_root;
    bool count_is_per_rank;
    bool once_had_factor; /* in its algbw, which then equalled busbw */
} Collective;

static const Collective collectives[] = {
    {"all_reduce", .redop = ALWAYS},
    {"reduce_scatter", ALWAYS, .count_is_per_rank = true, .once_had_factor = true},
    {"all_gather", NEVER, .count_is_per_rank = true, .once_had_factor = true},
    {"all_to_all", NEVER, .count_is_per_rank = true},
    {"hypercube", NEVER, .count_is_per_rank = true},
    {"send_recv", .redop = WITH_WRONG_COUNT},
    {"broadcast", NEVER, .has_root = true},
    {"reduce", ALWAYS, .has_root = true},
    {"gather", NEVER, .has_root = true, .count_is_per_rank = true},
    {"scatter", NEVER, .has_root = true, .count_is_per_rank = true},
};

typedef struct {
    const NcclRow *row; /* the first, or NULL */
    int64_t parts;      /* size over the bytes in count; NO_VALUE if no row shows it */
    double min_factor;  /* busbw over algbw */
    double max_factor;
} Evidence;

typedef struct {
    int64_t min;
    int64_t max;
} RankRange;

static void add_evidence(Evidence *evidence, const NcclRow *row)
{
    int64_t width = dtype_bytes(row->dtype);
    if (width != NO_VALUE && row->count > 0 && row->bytes / width % row->count == 0)
        evidence->parts = row->bytes / width / row->count;
    for (const NcclResult *result = row->results; result < row->results + PLACEMENT_COUNT;
         result++) {
        double slack = result->bandwidth_error;
        if (!nccl_result_exists(result) || !(result->algbw > slack))
            continue;
        evidence->min_factor =
            fmax(evidence->min_factor, (result->busbw - slack) / (result->algbw + slack));
        evidence->max_factor =
            fmin(evidence->max_factor, (result->busbw + slack) / (result->algbw - slack));
    }
}

static Evidence gather_evidence(const NcclTable *table)
{
    Evidence evidence = {NULL, NO_VALUE, 0, INFINITY};
    for (guint i = table->rows->len; i-- > 0;)
        add_evidence(&evidence, evidence.row = &g_array_index(table->rows, NcclRow, i));
    return evidence;
}

/* Sizes rise within one job, so a row that rises and does not fit is merely garbled. */
guint nccl_rows_of_one_job(const NcclTable *table)
{
    Evidence evidence = {NULL, NO_VALUE, 0, INFINITY};
    const NcclRow *rows = (const NcclRow *)(void *)table->rows->data;
    guint sweep = 0;
    for (guint i = 0; i < table->rows->len; i++) {
        sweep = i > 0 && rows[i].bytes <= rows[i - 1].bytes ? i : sweep;
        add_evidence(&evidence, &rows[i]);
        if (sweep > 0 && evidence.min_factor > evidence.max_factor)
            return sweep;
    }
    return table->rows->len;
}

static bool fits_columns(const Collective *collective, const Evidence *evidence, int64_t ranks)
{
    const NcclRow *row = evidence->row;
    if (!row)
        return true;
    bool has_redop = row->redop && !g_str_equal(row->redop, "none");
    if (has_redop !=
        (collective->redop == WITH_WRONG_COUNT ? row->counts_wrong : collective->redop == ALWAYS))
        return false;
    if (collective->has_root != (row->root != NO_VALUE))
        return false;
    if (evidence->parts == NO_VALUE)
        return true;
    return collective->count_is_per_rank ? evidence->parts > 1 || ranks == 1 : evidence->parts == 1;
}

static int64_t ranks_for_factor(double factor, int passes, double (*to_whole)(double))
{
    double ranks = factor < passes ? to_whole(passes / (passes - factor)) : MAX_RANKS;
    return (int64_t)CLAMP(ranks, 0, MAX_RANKS);
}

/* Empty if no number of ranks explains the rows. */
static RankRange possible_ranks(const Collective *collective, const Evidence *evidence)
{
    RankRange range = {1, MAX_RANKS};
    const PrimitiveSpec *spec = primitive_collective(collective->primitive);
    int passes = spec->algbw_is_busbw ? 0 : spec->passes;
    bool equal_bandwidths = evidence->min_factor <= 1 && evidence->max_factor >= 1;
    bool may_be_old = collective->once_had_factor && evidence->row && !evidence->row->counts_wrong;
    if (passes > 0 && !(may_be_old && equal_bandwidths))
        range = (RankRange){ranks_for_factor(evidence->min_factor, passes, ceil),
                            ranks_for_factor(evidence->max_factor, passes, floor)};
    else if (!equal_bandwidths)
        range.max = 0;
    if (collective->count_is_per_rank && evidence->parts != NO_VALUE)
        range = (RankRange){MAX(range.min, evidence->parts), MIN(range.max, evidence->parts)};
    return range;
}

static bool fits_ranks(const Collective *collective, const Evidence *evidence, int64_t ranks)
{
    RankRange range = possible_ranks(collective, evidence);
    return ranks == NO_VALUE ? range.min <= range.max : range.min <= ranks && ranks <= range.max;
}

static const Collective *find_collective(const char *primitive)
{
    for (size_t i = 0; i < G_N_ELEMENTS(collectives); i++)
        if (g_strcmp0(collectives[i].primitive, primitive) == 0)
            return &collectives[i];
    return NULL;
}

static GPtrArray *find_candidates(const Evidence *evidence, int64_t ranks)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Collective *each = collectives; each < collectives + G_N_ELEMENTS(collectives);
         each++)
        if (fits_columns(each, evidence, ranks) && fits_ranks(each, evidence, ranks))
            g_ptr_array_add(names, (gpointer)intern(each->primitive));
    return names;
}

static bool any_fits(const Evidence *evidence, int64_t ranks)
{
    g_autoptr(GPtrArray) candidates = find_candidates(evidence, ranks);
    return candidates->len > 0;
}

static void refuse_unnamed(const Import *import, const NcclTable *table, GPtrArray *candidates,
                           GError **error)
{
    if (table->rows->len == 0 && table->failure) {
        import_set_error(import, table->line, error,
                         "an nccl-tests program failed before it named its collective (%s); say "
                         "which with --primitive",
                         table->failure);
        return;
    }
    bool narrowed = candidates->len > 0 && candidates->len < G_N_ELEMENTS(collectives);
    g_ptr_array_add(candidates, NULL);
    g_autofree char *names = g_strjoinv(" or ", (char **)candidates->pdata);
    import_set_error(import, table->line, error,
                     "this nccl-tests table does not name its collective%s%s; say which with "
                     "--primitive",
                     narrowed ? ", and its columns fit " : "", narrowed ? names : "");
}

/* From its own name, or else its folder's. */
static const char *primitive_of_file(const char *path)
{
    g_autofree char *file = g_path_get_basename(path);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *folder = g_path_get_basename(parent);
    return primitive_in_name(file) ? primitive_in_name(file) : primitive_in_name(folder);
}

/* The one number in the file's name, or else the one product of two, that the columns allow. They
 * must say enough that a date or a job's id would not fit too. */
static int64_t ranks_of_file(const char *path, RankRange range)
{
    g_autofree char *file = g_path_get_basename(path);
    g_auto(GStrv) words = g_regex_split_simple("\\D+", file, G_REGEX_RAW, 0);
    for (int products = 0; range.max < 4 * range.min && range.max < MAX_RANKS && products < 2;
         products++) {
        int64_t found = NO_VALUE;
        for (char **word = words; *word && (!products || word[1]); word++) {
            int64_t number = CLAMP(word_as_count(*word), 0, MAX_RANKS);
            number *= products ? CLAMP(word_as_count(word[1]), 0, MAX_RANKS) : 1;
            if (number >= range.min && number <= range.max && found != NO_VALUE && found != number)
                return NO_VALUE;
            found = number >= range.min && number <= range.max ? number : found;
        }
        if (found != NO_VALUE)
            return found;
    }
    return NO_VALUE;
}

/* --primitive may be meant for other tables of the same import, so it yields where it cannot be. */
static const char *choose_unnamed(Import *import, const NcclTable *table, const Evidence *evidence,
                                  int64_t ranks, GError **error)
{
    g_autoptr(GPtrArray) candidates = find_candidates(evidence, ranks);
    const char *given = import->hints->primitive;
    const Collective *collective = find_collective(given);
    bool given_fits = collective ? fits_columns(collective, evidence, ranks)
                                 : given && !primitive_multiplies(given);
    bool mentioned = g_ptr_array_find(candidates, table->command, NULL);
    const char *named = primitive_of_file(import->name);
    named = g_ptr_array_find(candidates, named, NULL) ? named : NULL;
    if (given_fits && named && named != given && !mentioned)
        import_warn(import, table->line, "read as --primitive %s, though the file's name says %s",
                    given, named);
    if (!mentioned && (given_fits || (given && candidates->len == 0)))
        return given;
    if (named && !mentioned && !given) {
        import_warn(import, table->line,
                    "read as %s, going by the file's name, which its columns fit", named);
        return named;
    }
    if (candidates->len != 1 && !mentioned) {
        refuse_unnamed(import, table, candidates, error);
        return NULL;
    }
    const char *chosen = mentioned ? table->command : candidates->pdata[0];
    if (given_fits)
        import_overrule_primitive(import, table->line, chosen);
    else if (given)
        import_warn(import, table->line, "read as %s, since its columns do not fit --primitive %s",
                    chosen, given);
    else if (candidates->len > 1)
        import_warn(import, table->line,
                    "read as %s, going by the command above; use --primitive if that is wrong",
                    chosen);
    else if (!mentioned)
        import_warn(import, table->line,
                    "read as %s, the one collective that fits its columns; --primitive confirms it",
                    chosen);
    return chosen;
}

/* A program that we do not know keeps its own name. */
static const char *named_primitive(const char *program)
{
    const char *suffix = strstr(program + 1, "_perf");
    g_autofree char *stem =
        suffix ? g_strndup(program, (size_t)(suffix - program)) : g_strdup(program);
    const char *known = known_primitive(stem);
    return known ? known : text_intern(stem);
}

static bool choose_ranks(Import *import, const NcclTable *table, const Evidence *evidence,
                         CaseKey *key, GError **error)
{
    const Collective *collective = find_collective(key->primitive);
    if (!evidence->row)
        return true;
    RankRange range = collective ? possible_ranks(collective, evidence) : (RankRange){1, MAX_RANKS};
    bool certain = range.min == range.max && range.max < MAX_RANKS;
    bool fits =
        key->ranks != NO_VALUE && (!collective || fits_ranks(collective, evidence, key->ranks));
    int64_t given = table->is_part ? NO_VALUE : import->hints->ranks;
    int64_t named = ranks_of_file(import->name, range);
    /* People shorten the list of ranks, and leave the columns as they are. */
    bool may_yield = key->ranks == NO_VALUE ||
                     (key->ranks == table->job.ranks && !fits && key->ranks < range.min);
    if (!fits && given != NO_VALUE && given != key->ranks &&
        fits_ranks(collective, evidence, given)) {
        import_warn(import, table->line,
                    "read as --ranks %" PRId64 ", which its columns fit, and not the %" PRId64
                    " that it lists",
                    given, key->ranks);
        key->ranks = given;
    } else if (may_yield && (certain || named != NO_VALUE)) {
        key->ranks = certain ? range.min : named;
        import_warn(import, table->line, "read as %" PRId64 " ranks, %s; --ranks confirms it",
                    key->ranks,
                    certain ? "the one number that fits its columns"
                            : "going by the file's name, which its columns fit");
    } else if (key->ranks == NO_VALUE) {
        return import_error(
            import, table->line, error,
            table->is_part ? "this table's rows are from jobs of different sizes, and this one's "
                             "is not certain; give each job a file of its own"
                           : "this table does not list its ranks; give their number with --ranks");
    } else if (collective && !fits_ranks(collective, evidence, key->ranks)) {
        import_warn(import, table->line,
                    "its counts and bandwidths do not fit %s on %" PRId64 " ranks; check "
                    "--primitive and --ranks",
                    key->primitive, key->ranks);
    }
    return true;
}

bool nccl_identify(Import *import, const NcclTable *table, CaseKey *key, GError **error)
{
    Evidence evidence = gather_evidence(table);
    key->ranks =
        table->job.ranks != NO_VALUE || table->is_part ? table->job.ranks : import->hints->ranks;
    bool fits =
        key->ranks == NO_VALUE || any_fits(&evidence, key->ranks) || !any_fits(&evidence, NO_VALUE);
    key->primitive =
        table->name ? named_primitive(table->name)
                    : choose_unnamed(import, table, &evidence, fits ? key->ranks : NO_VALUE, error);
    if (!key->primitive || !choose_ranks(import, table, &evidence, key, error))
        return false;
    if (table->name)
        import_overrule_primitive(import, table->line, key->primitive);
    import_overrule_ranks(import, table->line, key->ranks);
    return true;
}
