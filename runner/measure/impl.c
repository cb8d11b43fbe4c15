#include "runner/measure/impl.h"

#include "store/base/text.h"
#include "store/workload/impl_name.h"

typedef struct {
    const char *name;
    const char *summary;
    const char *const *values; /* NULL for a back end or a number */
    int minimum;               /* of a number */
    int maximum;
    int initial;
    bool hidden_at_default; /* as every option added from now on must be */
} OptionSpec;

static const char *const booleans[] = {"false", "true", NULL};

static const OptionSpec specs[OPTION_COUNT] = {
    [OPTION_BACKEND] = {.name = "backend", .summary = "what moves the data"},
    [OPTION_SIZE] = {"size", "multiply m/d rows or all m", .values = NAMES("sharded", "unsharded")},
    [OPTION_ORDER] = {"order", "gather A, or gather the product",
                      .values = NAMES("AG_before", "AG_after")},
    [OPTION_SLICES] = {"s", "slices", .minimum = 1, .maximum = 1 << 20, .initial = 8},
    [OPTION_OFFSET] = {"offset_stream_indexing_by_rank", "each rank starts with its own rows",
                       .values = booleans, .initial = true},
    [OPTION_CHAINED] = {"inter_stream_synchronization", "each transfer waits for the last",
                        .values = booleans},
    [OPTION_MULTICAST] = {"multicast_protocol", "how the cuda back end runs a collective",
                          .values = NAMES("default", "memcpy", "multimem", "batch_memcpy"),
                          .hidden_at_default = true},
    [OPTION_MAX_CTAS] = {"max_ctas", "most thread blocks for NCCL; 0 lets it choose",
                         .maximum = 1024, .hidden_at_default = true},
    [OPTION_REGISTER] = {"register", "register the buffers with NCCL, or as a symmetric window",
                         .values = NAMES("false", "true", "symmetric"), .hidden_at_default = true},
    [OPTION_COPY_ENGINES] = {"copy_engines", "have NCCL gather with the copy engines",
                             .values = booleans, .hidden_at_default = true},
    [OPTION_SM_MARGIN] = {"sm_margin", "multiprocessors that a GEMM leaves free", .maximum = 1024,
                          .hidden_at_default = true},
};

const char *option_name(OptionId option)
{
    return specs[option].name;
}

const char *option_summary(OptionId option)
{
    return specs[option].summary;
}

static int find_backend(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Backend *backend = backends; backend->name; backend++)
        g_ptr_array_add(names, (void *)backend->name);
    g_ptr_array_add(names, NULL);
    return name_find("backend", name, (const char *const *)names->pdata, error);
}

static int parse_number(const OptionSpec *spec, const char *text, GError **error)
{
    gint64 number = 0;
    if (g_ascii_string_to_signed(text, 10, spec->minimum, spec->maximum, &number, NULL))
        return (int)number;
    g_autofree char *printable = text_printable(text);
    error_set(error, ERROR_INPUT, "bad value '%s' for '%s'; give a whole number from %d to %d",
              printable, spec->name, spec->minimum, spec->maximum);
    return -1;
}

static int parse_name(const OptionSpec *spec, const char *text, GError **error)
{
    if (g_str_equal(spec->values[0], booleans[0])) {
        int synonym = name_find("", text, NAMES("0", "1", "no", "yes", "off", "on"), NULL);
        if (synonym >= 0)
            return synonym % 2;
    }
    g_autofree char *kind = g_strdup_printf("%s value", spec->name);
    return name_find(kind, text, spec->values, error);
}

bool option_parse(OptionId option, const char *text, int *value, GError **error)
{
    const OptionSpec *spec = &specs[option];
    if (option == OPTION_BACKEND)
        *value = find_backend(text, error);
    else
        *value = spec->values ? parse_name(spec, text, error) : parse_number(spec, text, error);

    /* Both mean one copy to each peer. */
    if (option == OPTION_MULTICAST && *value == MULTICAST_BATCH_MEMCPY)
        *value = MULTICAST_DEFAULT;
    return *value >= 0;
}

char *option_format(OptionId option, int value)
{
    if (option == OPTION_BACKEND)
        return g_strdup(backends[value].name);
    const OptionSpec *spec = &specs[option];
    return spec->values ? g_strdup(spec->values[value]) : g_strdup_printf("%d", value);
}

char *option_choices(OptionId option)
{
    const OptionSpec *spec = &specs[option];
    if (!spec->values)
        return g_strdup_printf("a number (default %d)", spec->initial);
    GString *text = g_string_new(NULL);
    for (int i = 0; spec->values[i]; i++)
        g_string_append_printf(text, "%s%s%s", i ? ", " : "", spec->values[i],
                               i == spec->initial ? " (default)" : "");
    return g_string_free(text, false);
}

bool option_has_effect(const Impl *impl, OptionId option)
{
    const Schedule *schedule = impl->schedule;
    int backend = schedule->transfers ? impl->options.of[OPTION_BACKEND] : -1;
    switch (option) {
    case OPTION_BACKEND:
        return schedule->transfers;
    case OPTION_SIZE:
    case OPTION_ORDER:
        return schedule->takes[option] && primitive_has_orders(impl->primitive->name);
    case OPTION_CHAINED:
        return schedule->takes[option] && impl->primitive->transfer == TRANSFER_ALL_GATHER;
    case OPTION_MULTICAST:
        return backend == BACKEND_CUDA && impl->primitive->transfer != TRANSFER_EXCHANGE &&
               !(schedule->point_to_point && schedule->point_to_point(&impl->options));
    case OPTION_MAX_CTAS:
    case OPTION_COPY_ENGINES:
        return backend == BACKEND_NCCL;
    case OPTION_REGISTER: /* the copy engines always use a window */
        return backend == BACKEND_NCCL && !impl->options.of[OPTION_COPY_ENGINES];
    case OPTION_SM_MARGIN:
        return schedule->multiplies;
    default:
        return schedule->takes[option];
    }
}

Impl impl_new(const Primitive *primitive, const Schedule *schedule, const char *device)
{
    Impl impl = {.primitive = primitive, .schedule = schedule};
    for (int option = 0; option < OPTION_COUNT; option++)
        impl.options.of[option] = specs[option].initial;
    impl.options.of[OPTION_BACKEND] = backend_default(device);
    return impl;
}

const char *impl_format(const Impl *impl)
{
    g_autoptr(GString) name = g_string_new(impl->schedule->name);
    for (OptionId option = 0; option < OPTION_COUNT; option++) {
        const OptionSpec *spec = &specs[option];
        int value = impl->options.of[option];
        if (!option_has_effect(impl, option) || (spec->hidden_at_default && value == spec->initial))
            continue;
        g_autofree char *text = option_format(option, value);
        g_string_append_printf(name, ";%s=%s", spec->name, text);
    }
    return intern(name->str);
}

bool impl_parse(const Primitive *primitive, const char *name, Impl *impl, GError **error)
{
    for (const Schedule *const *schedule = schedules; *schedule; schedule++) {
        if (!impl_is(name, (*schedule)->name))
            continue;
        *impl = impl_new(primitive, *schedule, "cpu");
        for (OptionId option = 0; option < OPTION_COUNT; option++) {
            g_autofree char *text = impl_option(name, specs[option].name);
            if (text && !option_parse(option, text, &impl->options.of[option], error))
                return false;
        }
        if (g_str_equal(impl_format(impl), name))
            return true;
    }
    return error_false(error, ERROR_INPUT, "'%s' is not an implementation of %s in this version",
                       name, primitive->name);
}

bool impl_is_only_in_ddlb(const char *name)
{
    return impl_is(name, "pytorch_sym_mem") || impl_is(name, "ddlp");
}

bool impl_can_transfer(const Impl *impl)
{
    int backend = impl->options.of[OPTION_BACKEND];
    return impl->primitive->transfer != TRANSFER_UNEVEN || !impl->schedule->transfers ||
           backend == BACKEND_MPI || backend == BACKEND_NCCL;
}
