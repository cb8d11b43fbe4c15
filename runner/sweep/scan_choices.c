#include "runner/sweep/scan_choices.h"

#include "runner/config/run_options.h"
#include "runner/sweep/catalog.h"
#include "runner/sweep/size_list.h"
#include "store/base/intern.h"
#include "store/base/text.h"
#include "store/workload/impl_name.h"

#include <inttypes.h>

#define MAX_SIZES 32
#define MAX_BYTES ((int64_t)16 << 30)
#define MAX_SCAN_ITERATIONS 10000
#define MAX_ROUNDS 100
#define MAX_PROBES 2200000

/* So few hosts need no more rounds for all their pairs than for retests. */
#define MOST_HOSTS_FOR_ALL_PAIRS 8

static bool check_unused(const Config *config, const Options *options, GError **error)
{
    if (*options_arguments(options))
        return error_false(error, ERROR_INPUT, "--scan chooses its own cases, so it takes no '%s'",
                           *options_arguments(options));
    const char *const *used = NAMES("bytes", "m", "n", "k", "dtype", "num-iterations",
                                    "num-warmups", "validate", "no-validate");
    for (const OptionSpec *option = run_options; option->name; option++) {
        const char *name = option->name;
        bool is_unused = option->scope == SCOPE_TEST
                             ? !g_strv_contains(used, name)
                             : g_strv_contains(NAMES("where", "trace", "output-csv"), name);
        const Setting *setting =
            request_find(option->scope == SCOPE_TEST ? config->tests->pdata[0] : config->job, name);
        if (is_unused && setting)
            return error_false(error, ERROR_INPUT, "%s does not apply to --scan", setting->origin);
    }
    return true;
}

static bool read_size(const Request *request, const char *name, int64_t *size, GError **error)
{
    const Setting *setting = request_find(request, name);
    return !setting || size_parse(setting_value(setting, 0), size, error) ||
           error_blame(error, setting);
}

static bool read_gemm(CaseKey *key, const Request *request, const char *device, GError **error)
{
    bool on_cpu = g_str_equal(device, "cpu");
    const char *dtype = request_text(request, "dtype");
    int64_t side = on_cpu ? 512 : 8192;
    *key = (CaseKey){"tp_columnwise",
                     IMPL_GEMM ";size=unsharded",
                     catalog_dtype(dtype    ? dtype
                                   : on_cpu ? "float32"
                                            : "bfloat16",
                                   error),
                     device,
                     1,
                     1,
                     side,
                     side,
                     side,
                     NO_VALUE,
                     .method = "cpu_clock"};
    case_key_intern(key);
    return key->dtype && read_size(request, "m", &key->m, error) &&
           read_size(request, "n", &key->n, error) && read_size(request, "k", &key->k, error) &&
           catalog_check_case(key, error);
}

static int ascending(gconstpointer a, gconstpointer b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static bool read_bytes(GArray *sizes, const Request *request, const char *device, GError **error)
{
    const Setting *setting = request_find(request, "bytes");
    if (!setting)
        g_array_append_vals(sizes, &(int64_t){g_str_equal(device, "cpu") ? 2 << 20 : 256 << 20}, 1);
    else if (!size_list_read(setting, sizes, error))
        return false;
    g_array_sort(sizes, ascending);
    for (guint i = 0; i < sizes->len; i++) {
        int64_t bytes = g_array_index(sizes, int64_t, i);
        if (i >= MAX_SIZES || bytes % 4 != 0 || bytes > MAX_BYTES)
            return error_false(error, ERROR_INPUT,
                               "--bytes: a scan takes up to %d multiples of 4, of at most 16G",
                               MAX_SIZES);
        if (i > 0 && bytes == g_array_index(sizes, int64_t, i - 1))
            g_array_remove_index(sizes, i--);
    }
    return true;
}

static const char *describe(const ScanChoices *choices)
{
    const ProbeWork *work = &choices->work;
    g_autofree char *shape = case_key_size_text(&work->gemm);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s, %s, %s GEMMs of %s, transfers of ", work->gemm.device,
                    choices->all_pairs ? "all pairs" : "three partners", work->gemm.dtype, shape);
    for (guint i = 0; i < work->sizes->len; i++) {
        g_autofree char *size = bytes_format(g_array_index(work->sizes, int64_t, i));
        g_string_append_printf(text, "%s, ", size);
    }
    g_string_append_printf(text, "%" PRId64 " iterations after %" PRId64 "%s", work->iterations,
                           work->warmups, work->validate ? "" : ", not validated");
    return intern(text->str);
}

static bool check_size(const ScanChoices *choices, const Target *target, GError **error)
{
    int64_t partners = target->ranks / target->nodes + (choices->all_pairs ? target->nodes : 5);
    double probes =
        (double)(target->ranks * partners) * choices->work.sizes->len * (double)choices->rounds;
    return probes <= MAX_PROBES ||
           error_false(error, ERROR_INPUT,
                       "this scan would make %.0f measurements, and the limit is %d; %s", probes,
                       MAX_PROBES,
                       choices->all_pairs ? "leave out --all-pairs, or scan fewer hosts at once"
                                          : "give fewer --bytes or --rounds");
}

bool scan_choices_read(ScanChoices *choices, const Config *config, const Options *options,
                       const Target *target, GError **error)
{
    const Request *request = config->tests->pdata[0];
    g_autofree char *impl = g_strconcat(
        IMPL_TRANSFER ";backend=", backends[backend_default(target->device)].name, NULL);
    *choices = (ScanChoices){
        .work = {.sizes = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                 .warmups = 2,
                 .iterations = 10,
                 .validate = !request_flag(request, "no-validate"),
                 .is_soak = options_given(options, "soak")},
        .transfer = {"send_recv", impl, "float32", target->device, 2, NO_VALUE, NO_VALUE, NO_VALUE,
                     NO_VALUE, NO_VALUE, .method = "cpu_clock"},
        .rounds = 1,
        .all_pairs =
            options_given(options, "all-pairs") || target->nodes <= MOST_HOSTS_FOR_ALL_PAIRS,
        .topology = options_value(options, "topology"),
    };
    case_key_intern(&choices->transfer);
    ProbeWork *work = &choices->work;
    bool ok =
        check_unused(config, options, error) &&
        read_gemm(&work->gemm, request, target->device, error) &&
        read_bytes(work->sizes, request, target->device, error) &&
        request_at_most(request, "num-iterations", MAX_SCAN_ITERATIONS, &work->iterations, error) &&
        request_at_most(request, "num-warmups", MAX_SCAN_ITERATIONS, &work->warmups, error) &&
        request_at_most(config->job, "rounds", MAX_ROUNDS, &choices->rounds, error) &&
        check_size(choices, target, error);
    choices->text = ok ? describe(choices) : NULL;
    return ok;
}
