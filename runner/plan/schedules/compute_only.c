#include "runner/plan/schedules/expert_steps.h"
#include "runner/plan/schedules/schedule.h"

static void build(Plan *plan, const Work *work G_GNUC_UNUSED,
                  const ImplOptions *options G_GNUC_UNUSED)
{
    if (plan->routing)
        experts_multiply(plan, BUFFER_A, BUFFER_RESULT);
    else
        plan_gemm(plan, QUEUE_MAIN, plan_whole(plan, BUFFER_A), plan_whole(plan, BUFFER_RESULT));
}

const Schedule compute_only_schedule = {
    .name = "compute_only",
    .summary = "the GEMM alone: what perfect overlap would take",
    .multiplies = true,
    .supports = SUPPORTS_ANY,
    .takes = {[OPTION_SIZE] = true},
    .build = build,
};
