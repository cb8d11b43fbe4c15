#include "runner/measure/timeline.h"

#include "store/base/units.h"

#include <stdlib.h>

static int by_start(const void *a, const void *b)
{
    int64_t first = ((const Slice *)a)->span.start;
    int64_t second = ((const Slice *)b)->span.start;
    return (first > second) - (first < second);
}

/* The time that some spans cover, given in the order of their starts. */
typedef struct {
    int64_t time;
    int64_t end;
} Cover;

static void cover_if(bool wanted, Cover *cover, Span span)
{
    if (!wanted)
        return;
    cover->time += MAX(span.end - MAX(span.start, cover->end), 0);
    cover->end = MAX(cover->end, span.end);
}

Breakdown timeline_break_down(GArray *slices)
{
    g_array_sort(slices, by_start);
    Cover gemms = {0};
    Cover local_work = {0};
    Cover transfers = {0};
    Cover either = {0};
    for (guint i = 0; i < slices->len; i++) {
        const Slice *slice = &g_array_index(slices, Slice, i);
        bool is_gemm = slice->step.kind == STEP_GEMM;
        bool is_transfer = step_involves_peers(&slice->step);
        cover_if(is_gemm, &gemms, slice->span);
        cover_if(!is_transfer, &local_work, slice->span);
        cover_if(is_transfer, &transfers, slice->span);
        cover_if(is_gemm || is_transfer, &either, slice->span);
    }
    return (Breakdown){
        .total = MAX(local_work.end, transfers.end),
        .gemms = gemms.time,
        .local_work = local_work.time,
        .beside = gemms.time + transfers.time - either.time,
    };
}

static char *nanoseconds_format(int64_t nanoseconds)
{
    return duration_format((double)llabs(nanoseconds) / 1e3);
}

char *timeline_explain(const Breakdown *breakdown, int rank)
{
    /* These add up to the total less the unsplit GEMM. */
    const struct {
        const char *name;
        int64_t lost;
    } causes[] = {
        {"splitting the GEMM", breakdown->pieces - breakdown->unsplit},
        {"the GEMM slowing beside a transfer", breakdown->gemms - breakdown->pieces},
        {"waiting for data", breakdown->total - breakdown->local_work},
        {"summing and copying", breakdown->local_work - breakdown->gemms},
    };
    size_t worst = 0;
    for (size_t i = 1; i < G_N_ELEMENTS(causes); i++)
        if (causes[i].lost > causes[worst].lost)
            worst = i;

    GString *text = g_string_new(NULL);
    if (breakdown->total > breakdown->unsplit)
        g_string_printf(text, "lost most by %s", causes[worst].name);
    else
        g_string_assign(text, "lost nothing");
    g_autofree char *total = nanoseconds_format(breakdown->total);
    g_autofree char *unsplit = nanoseconds_format(breakdown->unsplit);
    g_string_append_printf(text, ": rank %d took %s, and the unsplit GEMM %s", rank, total,
                           unsplit);
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        g_autofree char *lost = nanoseconds_format(causes[i].lost);
        if (causes[i].lost != 0)
            g_string_append_printf(text, "; %s %c%s", causes[i].name,
                                   causes[i].lost < 0 ? '-' : '+', lost);
    }
    return g_string_free(text, false);
}
