/* PyTorch's profiler. Traces reach gigabytes, so only the current event is ever held. */
#include "store/formats/traffic/tally.h"
#include "store/workload/dtypes.h"

#include <yajl/yajl_parse.h>

#define MAX_DEPTH 64
#define MAX_TOKEN_BYTES (16 << 20)
#define FIELD_LENGTH 128
#define HOW_TO_RECORD                                                                              \
    "record one with PyTorch 2.3 or later, with torch.profiler.profile(record_shapes=True)"

enum {
    NAME,
    CATEGORY,
    COLLECTIVE,
    DTYPE,
    INPUT_TYPE,
    ELEMENTS_IN,
    ELEMENTS_OUT,
    GROUP_SIZE,
    STRIDE,
    MEMBERS,
    INPUT_DIMS,
    WORLD_SIZE,
    FIELD_COUNT
};
static const char *const field_names[FIELD_COUNT] = {"name",
                                                     "cat",
                                                     "Collective name",
                                                     "dtype",
                                                     "Input type",
                                                     "In msg nelems",
                                                     "Out msg nelems",
                                                     "Group size",
                                                     "Global rank stride",
                                                     "Process Group Ranks",
                                                     "Input Dims",
                                                     "world_size"};

/* A collective shows on the host and again as a kernel, so only the first kind with any counts. */
enum { ON_HOST, AS_KERNEL, BY_GLOO, SOURCE_COUNT };

typedef struct {
    Traffic *traffic;
    GHashTable *tallies[SOURCE_COUNT];
    GHashTable *steps;
    int64_t world_size;
    int64_t unsized;
    size_t unparsed; /* bytes since the last key */
    GError **error;

    int depth;
    int maps;                /* that are open */
    int field;               /* whose value comes next; or FIELD_COUNT */
    int lists;               /* open in that value */
    double elements, tensor; /* of Input Dims: in all, and in the one being read */
    char fields[FIELD_COUNT][FIELD_LENGTH];
} Trace;

/* Its group is not known until the whole trace is read. */
#define WHOLE_WORLD G_MAXINT64

static const char *primitive_of(const char *name)
{
    static const char *const known[][2] = {{"allreduce", "all_reduce"},
                                           {"allgather", "all_gather"},
                                           {"reducescatter", "reduce_scatter"},
                                           {"alltoall", "all_to_all"},
                                           {"broadcast", "broadcast"}};
    g_autofree char *plain = text_squeeze(name);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strstr(plain, known[i][0]))
            return intern(known[i][1]);
    return NULL;
}

/* PyTorch's own names for types are those of C. */
static const char *type_of(const char *name)
{
    const char *bare = g_str_has_prefix(name, "c10::") ? name + strlen("c10::") : name;
    return g_ascii_strncasecmp(bare, "long", strlen("long")) == 0 ? intern("int64")
           : g_strv_contains(NAMES("Byte", "Bool", "bool", "unsigned char"), bare)
               ? intern("uint8")
               : known_dtype(bare);
}

static int64_t number_in(const Trace *trace, int field)
{
    return g_ascii_strtoll(trace->fields[field], NULL, 10);
}

/* A kernel has only the list of its group's ranks. */
static int64_t stride_of(const Trace *trace)
{
    char *rest = NULL;
    const char *list = trace->fields[MEMBERS];
    int64_t first = g_ascii_strtoll(list + (*list == '['), &rest, 10);
    int64_t step =
        *rest == ',' ? g_ascii_strtoll(rest + 1, NULL, 10) - CLAMP(first, 0, MAX_RANKS) : 1;
    return CLAMP(*trace->fields[STRIDE] ? number_in(trace, STRIDE) : step, 1, MAX_RANKS);
}

static bool add_collective(Trace *trace, int source, const char *name, const char *type,
                           double elements)
{
    const char *primitive = primitive_of(name);
    const char *dtype = type_of(type);
    double bytes = elements * (double)dtype_bytes(dtype);
    int64_t ranks = source == BY_GLOO ? WHOLE_WORLD : number_in(trace, GROUP_SIZE);
    if (g_strv_contains(NAMES("wait", "barrier", "init"), name) || elements == 0)
        return true;
    if (!primitive || !dtype || !(bytes > 0 && bytes < (double)MAX_WHOLE_NUMBER) ||
        (ranks > MAX_RANKS && source != BY_GLOO)) {
        if (g_hash_table_size(trace->traffic->unused) < MOST_UNMERGED_MESSAGES)
            g_hash_table_add(trace->traffic->unused, (gpointer)text_intern(name));
        return true;
    }
    return tally_add(trace->tallies[source],
                     (Message){primitive, dtype, ranks, stride_of(trace), (int64_t)bytes, 1},
                     trace->error);
}

static bool take_event(Trace *trace)
{
    const char *name = trace->fields[NAME];
    const char *category = trace->fields[CATEGORY];
    bool is_on_host = g_str_equal(name, "record_param_comms");
    if (*trace->fields[WORLD_SIZE] && !*name)
        trace->world_size = CLAMP(number_in(trace, WORLD_SIZE), 0, MAX_RANKS);
    if (g_str_has_prefix(name, "ProfilerStep#") &&
        g_hash_table_size(trace->steps) < MAX_DISTINCT_MESSAGES)
        g_hash_table_add(trace->steps, g_strdup(name));
    if (g_str_has_prefix(name, "gloo:") && trace->elements > 0 &&
        !g_str_has_prefix(category, "gpu_"))
        return add_collective(trace, BY_GLOO, name + strlen("gloo:"), trace->fields[INPUT_TYPE],
                              trace->elements);
    trace->unsized += g_str_has_prefix(name, "gloo:") || g_str_has_prefix(name, "nccl:");
    if (!*trace->fields[COLLECTIVE] || !(is_on_host || strstr(name, "nccl")))
        return true;
    double elements = (double)MAX(number_in(trace, ELEMENTS_IN), number_in(trace, ELEMENTS_OUT));
    return add_collective(trace, is_on_host ? ON_HOST : AS_KERNEL, trace->fields[COLLECTIVE],
                          trace->fields[DTYPE], elements);
}

static int on_key(void *data, const unsigned char *key, size_t length)
{
    Trace *trace = data;
    trace->unparsed = 0;
    trace->lists = 0;
    for (trace->field = 0; trace->field < FIELD_COUNT; trace->field++)
        if (strlen(field_names[trace->field]) == length &&
            memcmp(field_names[trace->field], key, length) == 0)
            break;
    return true;
}

static int on_number(void *data, const char *text, size_t length)
{
    Trace *trace = data;
    char *field = trace->field < FIELD_COUNT ? trace->fields[trace->field] : NULL;
    if (!field || (*field && trace->field != INPUT_DIMS))
        return true;
    memcpy(field, text, MIN(length, FIELD_LENGTH - 1));
    field[MIN(length, FIELD_LENGTH - 1)] = '\0';
    if (trace->field == INPUT_DIMS)
        trace->tensor *= g_ascii_strtod(field, NULL);
    return true;
}

static int on_string(void *data, const unsigned char *text, size_t length)
{
    return on_number(data, (const char *)text, length);
}

static int on_list(void *data)
{
    Trace *trace = data;
    trace->lists++;
    trace->tensor = 1;
    trace->fields[INPUT_DIMS][0] = '\0';
    return ++trace->depth <= MAX_DEPTH;
}

static int on_list_end(void *data)
{
    Trace *trace = data;
    if (trace->field == INPUT_DIMS && trace->lists == 2 && *trace->fields[INPUT_DIMS])
        trace->elements += trace->tensor;
    trace->lists--;
    trace->depth--;
    return true;
}

static int on_map(void *data)
{
    Trace *trace = data;
    trace->maps++;
    trace->field = FIELD_COUNT;
    return ++trace->depth <= MAX_DEPTH;
}

/* An event is an object in the outermost one, and so is the description of the job. */
static int on_map_end(void *data)
{
    Trace *trace = data;
    trace->depth--;
    trace->field = FIELD_COUNT;
    if (--trace->maps != 1)
        return true;
    bool ok = take_event(trace);
    for (int field = 0; field < FIELD_COUNT; field++)
        trace->fields[field][0] = '\0';
    trace->elements = 0;
    return ok;
}

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(yajl_handle, yajl_free, NULL)

static bool parse(Import *import, Trace *trace, GError **error)
{
    static const yajl_callbacks callbacks = {.yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_map,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_map_end,
                                             .yajl_start_array = on_list,
                                             .yajl_end_array = on_list_end};
    g_auto(yajl_handle) parser = yajl_alloc(&callbacks, NULL, trace);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    const char *bytes = NULL;
    for (size_t size = 1; size > 0;) {
        if (!stream_read_bytes(import->stream, &bytes, &size, error))
            return false;
        trace->unparsed += size;
        yajl_status status = size ? yajl_parse(parser, (const unsigned char *)bytes, size)
                                  : yajl_complete_parse(parser);
        if (*error)
            return false;
        if (trace->depth > MAX_DEPTH || trace->unparsed > MAX_TOKEN_BYTES)
            return import_error(import, NO_VALUE, error,
                                "it is nested over %d deep, or has a value of over 16 MiB",
                                MAX_DEPTH);
        if (status != yajl_status_ok)
            return import_error(
                import, NO_VALUE, error,
                "the trace is %s; let the profiler finish writing, or " HOW_TO_RECORD,
                size ? "not valid JSON" : "cut off");
    }
    return true;
}

/* gloo records neither the group nor, for an all-gather, more than one rank's share. */
static bool add_gloo(const Trace *trace, GError **error)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, trace->tallies[BY_GLOO]);
    for (gpointer each = NULL; g_hash_table_iter_next(&all, &each, NULL);) {
        Message message = *(const Message *)each;
        message.ranks = trace->world_size;
        bool is_share = g_str_equal(message.primitive, "all_gather");
        if (is_share && __builtin_mul_overflow(message.bytes, message.ranks, &message.bytes))
            continue;
        if (!tally_add(trace->traffic->tally, message, error))
            return false;
    }
    return true;
}

bool trace_read(Import *import, Traffic *traffic, GError **error)
{
    g_autoptr(GHashTable) on_host = tally_new();
    g_autoptr(GHashTable) kernels = tally_new();
    g_autoptr(GHashTable) gloo = tally_new();
    g_autoptr(GHashTable) steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Trace trace = {traffic, {on_host, kernels, gloo}, steps, .error = error, .field = FIELD_COUNT};
    if (!parse(import, &trace, error))
        return false;
    traffic->steps = g_hash_table_size(steps);
    GHashTable *nccl = g_hash_table_size(on_host) ? on_host : kernels;
    if (!(g_hash_table_size(nccl) ? tally_add_all(traffic->tally, nccl, 1, error)
                                  : add_gloo(&trace, error)))
        return false;
    return g_hash_table_size(traffic->tally) ||
           import_error(import, NO_VALUE, error, "the trace has %s; " HOW_TO_RECORD,
                        trace.unsized ? "collectives, but no sizes" : "no collectives");
}
