#include "runner/job/preview.h"

#include "runner/config/launches.h"
#include "runner/measure/engine.h"
#include "runner/sweep/order.h"
#include "runner/sweep/scan_choices.h"
#include "store/base/secrets.h"
#include "store/base/text.h"
#include "store/base/text_table.h"
#include "store/formats/topology.h"

#include <inttypes.h>

bool preview_is_wanted(const Options *options)
{
    return options_reply(options) || options_given(options, "list") ||
           options_given(options, "dry-run");
}

bool preview_check_unused(const Options *options, GError **error)
{
    return !(options_given(options, "ranks") || options_given(options, "nodes")) ||
           error_false(error, ERROR_INPUT,
                       "--ranks and --nodes go with --dry-run; to run several ranks, start "
                       "ddlb-run with mpirun -np N or srun");
}

static bool read_target(const Job *job, Target *target, GError **error)
{
    *target = (Target){
        .device = intern(g_str_equal(job->settings.device, "cpu") ? "cpu" : "cuda"),
        .ranks = options_given(job->options, "ranks") ? options_integer(job->options, "ranks")
                                                      : job->launcher.tasks,
        .nodes = options_integer(job->options, "nodes"),
    };
    return target->nodes <= target->ranks ||
           error_false(error, ERROR_INPUT, "--nodes is more than the number of ranks");
}

/* Returns how many of the cases no hardware could run. */
static guint print_cases(const Sweep *sweep)
{
    g_autoptr(TextTable) table = text_table_new();
    static const char *const headings[] = {"primitive", "impl",   "dtype", "size",
                                           "method",    "params", "note"};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        text_table_column(table, headings[i], ALIGN_LEFT);
    guint unsupported = 0;
    for (guint i = 0; i < sweep->cases->len; i++) {
        const CaseKey *key = &sweep_case(sweep, i)->key;
        g_autoptr(GError) problem = NULL;
        unsupported += !engine_check_case(key, &problem);
        text_table_cell(table, "%s", key->primitive);
        text_table_cell(table, "%s", key->impl);
        text_table_cell(table, "%s", key->dtype);
        text_table_take(table, case_key_size_text(key));
        text_table_cell(table, "%s", key->method);
        text_table_take(table, g_strdup(key->params));
        text_table_take(table,
                        problem ? g_strconcat("unsupported: ", problem->message, NULL) : NULL);
    }
    text_table_print(table, stdout, 0);
    return unsupported;
}

static void print_totals(const Sweep *sweep, guint unsupported, const Target *target,
                         int64_t rounds)
{
    guint cases = sweep->cases->len;
    printf("\n%u case%s from %" PRId64 " combination%s", cases, text_plural(cases),
           sweep->combinations, text_plural(sweep->combinations));
    if (sweep->filtered_out > 0)
        printf(" (--where left out %" PRId64 ")", sweep->filtered_out);
    if (unsupported > 0)
        printf(", %u of them unsupported", unsupported);
    printf("; %" PRId64 " round%s on %" PRId64 " rank%s and %" PRId64 " node%s, %s\n", rounds,
           text_plural(rounds), target->ranks, text_plural(target->ranks), target->nodes,
           text_plural(target->nodes), target->device);
}

static void print_launches(const Job *job, const GPtrArray *launches, int64_t ranks)
{
    printf("\nThe values of extra_env_vars need %u launches:\n", launches->len);
    for (guint i = 0; i < launches->len; i++) {
        g_autofree char *command =
            launch_command(launches->pdata[i], i, job->options, job->config->job);
        g_autofree char *printable = text_printable(secrets_hide(command));
        if (ranks > 1)
            printf("mpirun -np %" PRId64 " ", ranks);
        puts(printable);
    }
}

static bool preview_scan(const Job *job, const Target *target, GError **error)
{
    g_auto(ScanChoices) choices = {0};
    if (!scan_choices_read(&choices, job->config, job->options, target, error))
        return false;
    g_autoptr(GPtrArray) switches =
        choices.topology ? topology_read(choices.topology, error) : NULL;
    if (choices.topology && !switches)
        return false;
    printf("A scan of %" PRId64 " rank%s on %" PRId64 " node%s: %s\n", target->ranks,
           text_plural(target->ranks), target->nodes, text_plural(target->nodes), choices.text);
    return true;
}

static bool dry_run(Job *job, GError **error)
{
    Target target;
    if (!job_configure(job, error) || !read_target(job, &target, error))
        return false;
    if (job->settings.scan)
        return preview_scan(job, &target, error);
    g_autoptr(GPtrArray) launches = launches_needed(job->config, error);
    g_autoptr(Sweep) sweep = launches ? sweep_new(job->config, &target, job->notes, error) : NULL;
    if (!sweep || !order_check_size(sweep, job->settings.rounds, error))
        return false;

    g_autofree char *mismatch = config_node_mismatch(job->config, target.nodes);
    if (mismatch)
        notes_add(job->notes, "warning: %s", mismatch);
    sweep_note_translations(sweep, job->notes);
    notes_print(job->notes);
    print_totals(sweep, print_cases(sweep), &target, job->settings.rounds);
    if (launches->len > 1)
        print_launches(job, launches, target.ranks);
    return true;
}

bool preview_print(Job *job, GError **error)
{
    if (options_reply(job->options)) {
        fputs(options_reply(job->options), stdout);
    } else if (options_given(job->options, "list")) {
        catalog_print(stdout);
        transformer_print_presets(stdout);
    } else {
        return dry_run(job, error);
    }
    return true;
}
