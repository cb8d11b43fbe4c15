#include "runner/job/check.h"

#include "runner/drivers/world.h"
#include "runner/job/logbook.h"
#include "runner/output/results.h"
#include "store/base/text.h"

#include <inttypes.h>

static bool names_a_sweep(const Config *config)
{
    const Request *test = config->tests->pdata[0];
    return test->id || request_find(test, "primitive") || request_find(test, "model");
}

static void add_problem(GArray *facts, const char *kind, const GError *problem)
{
    if (!problem)
        return;
    Fact finding = fact_new(FACT_WARNING, kind, problem->message);
    g_array_append_val(facts, finding);
}

static GArray *describe_machine(const Session *session)
{
    g_autoptr(GError) problem = NULL;
    Engine *engine = setup_open_engine(session, NULL, &problem);
    bool connected;
    GArray *facts = engine ? setup_describe_machine(session, engine, &connected)
                           : g_array_new(FALSE, FALSE, sizeof(Fact));
    watchdog_stage(session->watchdog, "closing the device");
    if (engine)
        engine_close(engine);
    add_problem(facts, "device", problem);
    return facts;
}

static int print_findings(const Target *target, const GArray *facts)
{
    printf("Checked %" PRId64 " rank%s on %" PRId64 " node%s, %s.\n", target->ranks,
           text_plural(target->ranks), target->nodes, text_plural(target->nodes), target->device);
    int count = 0;
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = &g_array_index(facts, Fact, i);
        if (!g_str_equal(fact->kind, FACT_WARNING))
            continue;
        g_autofree char *text = text_printable(fact->text);
        printf("  %s: %s\n", fact->name, text);
        count++;
    }
    g_autofree char *failure =
        count > 0 ? g_strdup_printf("the check has %d finding%s", count, text_plural(count)) : NULL;
    if (!failure)
        puts("No problems found.");
    results_print(NULL, NULL, failure);
    return count;
}

bool check_job(const Session *session, int *status, GError **error)
{
    if (names_a_sweep(session->job->config)) {
        g_autoptr(Sweep) sweep = setup_make_sweep(session, error);
        if (!sweep)
            return false;
    }
    g_autoptr(GArray) facts = describe_machine(session);
    int findings = 0;
    watchdog_stage(session->watchdog, "checking the output");
    if (world_rank() == 0) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(Logbook) book = logbook_open(session->job, &problem);
        add_problem(facts, "output", problem);
        notes_print(session->job->notes);
        findings = print_findings(&session->target, facts);
    }
    *status = world_any(findings > 0) ? EXIT_FAILURE : EXIT_SUCCESS;
    return true;
}
