/* A few gauges for each verdict. Cases are counted, and never named in labels. */
#include "store/present/answer.h"
#include "store/present/format.h"

#include <math.h>

static const Gauge exit_status = {"exit_status", "The exit status: 0, 1 for FAIL, or 3 for RERUN"};
static const Gauge last_run = {"last_run_timestamp_seconds", "When the newest run in it began"};
static const Gauge outcome = {"outcome", "0 for PASS, 1 UNCLEAR, 2 WARN, 3 RERUN and 4 FAIL"};

static void write_gauges(const Analysis *analysis, FILE *stream)
{
    Exposition *exposition = exposition_new();
    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_PROMETHEUS);
    const char *const *question =
        NAMES("question", ((const Answer *)answers->pdata[0])->presenter->name);
    const Selection *last = analysis->selections->pdata[analysis->selections->len - 1];
    int64_t started = ((const SelectedRun *)last->runs->pdata[last->runs->len - 1])->run->started;
    exposition_add(exposition, &exit_status, question,
                   outcome_exit_status(analysis_outcome(analysis)));
    exposition_add(exposition, &last_run, question,
                   started == NO_VALUE ? NAN : (double)started / G_USEC_PER_SEC);
    for (guint i = 0; i < answers->len; i++) {
        const Answer *answer = answers->pdata[i];
        exposition_add(exposition, &outcome,
                       NAMES("question", answer->presenter->name, "subject", answer->title),
                       answer->outcome);
        for (guint j = 0; j < answer->gauges->len; j++) {
            const Reading *reading = &g_array_index(answer->gauges, Reading, j);
            exposition_add(exposition, reading->gauge,
                           NAMES("subject", answer->title, reading->label, reading->text),
                           reading->value);
        }
    }
    exposition_write(exposition, stream);
}

const Format prometheus_format = {.name = "prometheus", .write = write_gauges};
