#include "store/formats/import/csv_reader.h"
#include "store/formats/import/folder.h"
#include "store/formats/text_file.h"
#include "store/formats/traffic/tally.h"
#include "store/workload/dtypes.h"
#include "store/workload/primitives.h"

#include <math.h>

enum { PRIMITIVE, DTYPE, RANKS, BYTES, COUNT, STRIDE };
static const char *const columns[] = {"primitive", "dtype",  "ranks", "bytes",
                                      "count",     "stride", NULL};

static bool read_row(Import *import, CsvReader *reader, Traffic *traffic, GError **error)
{
    Message message = {known_primitive(csv_cell(reader, PRIMITIVE)),
                       known_dtype(csv_cell(reader, DTYPE)),
                       NO_VALUE,
                       1,
                       NO_VALUE,
                       NAN};
    if (!csv_whole_number(reader, RANKS, 1, MAX_RANKS, &message.ranks, error) ||
        !csv_whole_number(reader, STRIDE, 1, MAX_RANKS, &message.stride, error) ||
        !csv_whole_number(reader, BYTES, 0, MAX_WHOLE_NUMBER, &message.bytes, error))
        return false;
    if (!csv_time(reader, COUNT, 1, &message.count, NULL))
        return import_error(import, csv_line(reader), error,
                            "the count '%s' is not a number from 0 up", csv_cell(reader, COUNT));
    const char *lacking = !message.primitive || primitive_multiplies(message.primitive)
                              ? "collective as its primitive"
                          : !message.dtype            ? "known dtype"
                          : message.ranks == NO_VALUE ? "ranks"
                          : message.bytes == NO_VALUE ? "bytes"
                          : isnan(message.count)      ? "count"
                                                      : NULL;
    return lacking ? import_error(import, csv_line(reader), error, "the row has no %s", lacking)
                   : tally_add(traffic->tally, message, error);
}

static bool read_csv(Import *import, Traffic *traffic, GError **error)
{
    g_autoptr(CsvReader) reader = csv_reader_new(import, columns, error);
    CsvEvent event = reader ? CSV_HEADER : CSV_FAILED;
    while (event == CSV_HEADER || (event == CSV_ROW && read_row(import, reader, traffic, error)))
        event = csv_next(reader, error);
    traffic->steps = 1;
    return event == CSV_END;
}

static int64_t number_after(const char *line, const char *name)
{
    const char *at = strstr(line, name);
    return at && g_ascii_isdigit(at[strlen(name)]) ? g_ascii_strtoll(at + strlen(name), NULL, 10)
                                                   : NO_VALUE;
}

/* "host:41:41 [0] NCCL INFO AllReduce: opCount 0 ... count 1024 datatype 7 ... [nranks=8] ...". */
static bool read_call(const char *line, GHashTable *ranks, Traffic *traffic, GError **error)
{
    static const char *const types[] = {"int8",    "uint8",    "int32",       "uint32",
                                        "int64",   "uint64",   "float16",     "float32",
                                        "float64", "bfloat16", "float8_e4m3", "float8_e5m2"};
    static GRegex *call;
    g_autoptr(GMatchInfo) match = NULL;
    if (!strstr(line, ": opCount ") ||
        !g_regex_match(
            regex_once(&call,
                       "([\\w.-]{1,255}:\\d+):\\d+ (\\[\\d+\\]) NCCL INFO (\\w{1,30}): opCount "),
            line, 0, &match))
        return true;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_hash_table_add(ranks, g_strconcat(parts[1], parts[2], NULL));
    int64_t type = number_after(line, " datatype ");
    int64_t count = number_after(line, " count ");
    Message message = {known_primitive(parts[3]),
                       type >= 0 && type < (int64_t)G_N_ELEMENTS(types) ? intern(types[type])
                                                                        : NULL,
                       number_after(line, "nranks="), 1, .count = 1};
    bool is_share =
        message.primitive &&
        g_strv_contains(NAMES("all_gather", "reduce_scatter", "all_to_all"), message.primitive);
    double bytes =
        (double)count * (double)dtype_bytes(message.dtype) * (is_share ? (double)message.ranks : 1);
    if (!message.primitive || !message.dtype || count < 0 || message.ranks < 1 ||
        message.ranks > MAX_RANKS || bytes > (double)MAX_WHOLE_NUMBER) {
        if (g_hash_table_size(traffic->unused) < MOST_UNMERGED_MESSAGES)
            g_hash_table_add(traffic->unused, (gpointer)intern(parts[3]));
        return true;
    }
    message.bytes = (int64_t)bytes;
    return tally_add(traffic->tally, message, error);
}

static bool read_log(Import *import, Traffic *traffic, GError **error)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char *line = NULL;
    do {
        if (!stream_read_line(import->stream, &line, error) ||
            (line && !read_call(line, ranks, traffic, error)))
            return false;
    } while (line && g_hash_table_size(ranks) <= MAX_RANKS);
    traffic->ranks = g_hash_table_size(ranks);
    return traffic->ranks > 0 ||
           error_false(error, ERROR_UNSUPPORTED,
                       "'%s' is no PyTorch trace or workload CSV, and has none of NCCL's COLL "
                       "lines; run the job with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL",
                       import->name);
}

typedef struct {
    GHashTable *tally; /* for one step, summed over the ranks */
    double ranks;
    int64_t steps;
    GPtrArray *warnings;
    bool lacks_steps;
} Reading;

static bool read_file(Reading *reading, const char *path, GError **error)
{
    g_autoptr(Stream) stream = text_file_open(path, error);
    if (!stream)
        return false;
    g_autoptr(Dataset) scratch = dataset_new();
    g_autoptr(GHashTable) tally = tally_new();
    g_autoptr(GHashTable) unused = g_hash_table_new(NULL, NULL);
    Import import = {intern(path), .stream = stream, .dataset = scratch};
    Traffic traffic = {tally, unused, .ranks = 1};
    size_t size = 0;
    const char *start = stream_head(stream, &size);
    g_autofree char *head = g_utf8_make_valid(start, (gssize)size);
    bool is_trace = head[strspn(head, " \t\r\n")] == '{';
    if (!(is_trace                        ? trace_read
          : csv_has_header(head, columns) ? read_csv
                                          : read_log)(&import, &traffic, error))
        return false;

    g_autofree gpointer *names = g_hash_table_get_keys_as_array(unused, NULL);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (gpointer *name = names; *name; name++)
        g_ptr_array_add(sorted, *name);
    texts_sort_unique(sorted);
    g_autofree char *list = text_list(sorted, 8);
    if (sorted->len)
        g_ptr_array_add(
            reading->warnings,
            g_strdup_printf("'%s': some calls are left out of the workload: %s", path, list));
    reading->lacks_steps |= traffic.steps == 0 && reading->steps == NO_VALUE;
    reading->ranks += traffic.ranks;
    return tally_add_all(reading->tally, tally,
                         1 / (traffic.steps > 0 ? traffic.steps : (double)MAX(reading->steps, 1)),
                         error);
}

static bool read_path(Reading *reading, const char *path, GError **error)
{
    if (!input_is_folder(path))
        return read_file(reading, path, error);
    g_autoptr(GPtrArray) files = folder_files(path, ANY_DEPTH, error);
    for (guint i = 0; files && i < files->len; i++) {
        if (read_file(reading, files->pdata[i], error))
            continue;
        if (!error_is(*error, ERROR_UNSUPPORTED))
            return false;
        g_ptr_array_add(reading->warnings,
                        g_strdup_printf("'%s': skipped, since it holds no workload",
                                        (const char *)files->pdata[i]));
        g_clear_error(error);
    }
    return files != NULL;
}

static int by_series(const Message *a, const Message *b)
{
    int order = strcmp(a->primitive, b->primitive);
    order = order ? order : strcmp(a->dtype, b->dtype);
    order = order ? order : (int)(a->ranks - b->ranks);
    return order ? order : (int)(a->stride - b->stride);
}

static int in_order(gconstpointer first, gconstpointer second)
{
    const Message *a = first;
    const Message *b = second;
    return by_series(a, b) ? by_series(a, b) : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* The commonest of near sizes stands for them, since its size divides as the job's did. */
static void merge_near_sizes(GArray *messages)
{
    guint kept = 0;
    for (guint first = 0, end = 0; first < messages->len; first = end) {
        const Message least = *message_at(messages, first);
        Message merged = least;
        double count = 0;
        for (; end < messages->len && by_series(&least, message_at(messages, end)) == 0 &&
               (double)message_at(messages, end)->bytes <=
                   (1 + MERGED_SIZE_ERROR) * (double)least.bytes;
             end++) {
            count += message_at(messages, end)->count;
            merged = message_at(messages, end)->count > merged.count ? *message_at(messages, end)
                                                                     : merged;
        }
        merged.count = count;
        *message_at(messages, kept++) = merged;
    }
    g_array_set_size(messages, kept);
}

GArray *traffic_read(const char *const *paths, int64_t steps, GPtrArray *warnings, GError **error)
{
    g_autoptr(GHashTable) tally = tally_new();
    Reading reading = {tally, 0, steps, warnings, false};
    for (const char *const *path = paths; *path; path++)
        if (!read_path(&reading, *path, error))
            return NULL;
    if (g_hash_table_size(tally) == 0) {
        error_set(error, ERROR_INPUT, "the workload '%s' has no collective that moves data",
                  paths[0]);
        return NULL;
    }
    GArray *messages = g_array_new(FALSE, FALSE, sizeof(Message));
    GHashTableIter all;
    g_hash_table_iter_init(&all, tally);
    for (gpointer each = NULL; g_hash_table_iter_next(&all, &each, NULL);) {
        ((Message *)each)->count /= reading.ranks;
        g_array_append_vals(messages, each, 1);
    }
    g_array_sort(messages, in_order);
    guint distinct = messages->len;
    if (distinct > MOST_UNMERGED_MESSAGES)
        merge_near_sizes(messages);
    if (messages->len < distinct)
        g_ptr_array_add(
            warnings,
            g_strdup_printf(
                "the workload's %u messages are merged into %u, by sizes that are within %g%%",
                distinct, messages->len, 100 * MERGED_SIZE_ERROR));
    if (reading.lacks_steps)
        g_ptr_array_add(warnings,
                        g_strdup("the workload does not mark its steps, so all of it counts as "
                                 "one; 'ddlb-store workload --steps N' divides it"));
    return messages;
}
