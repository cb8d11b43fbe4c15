#include "store/analysis/launches/states.h"

#define TIME USE_TIME
#define FAULT USE_AS_FAULT
#define RERUN USE_AFTER_RERUN
#define BOUND USE_AS_BOUND
#define SHOW USE_FOR_SHOW
#define NONE USE_NOTHING

/* A ranking parts the stacks of each value by itself, and a fleet those of each team. */
// clang-format off
static const Treatment treatments[] = {
    /*                     ok    wrong  failed unsup. dist.  shared unfin. lost */
    {QUESTION_COMPARISON, {TIME, FAULT, FAULT, NONE,  BOUND, SHOW,  RERUN, RERUN},
     STACKS_APART, .drops_slow = true},
    {QUESTION_RANKING,    {TIME, FAULT, FAULT, NONE,  BOUND, SHOW,  RERUN, RERUN},
     STACKS_TOGETHER, .drops_slow = true},
    {QUESTION_SUMMARY,    {TIME, FAULT, FAULT, NONE,  BOUND, SHOW,  TIME,  NONE},
     STACKS_APART, .drops_slow = true},
    {QUESTION_HISTORY,    {TIME, FAULT, FAULT, NONE,  BOUND, SHOW,  RERUN, RERUN},
     STACKS_APART_IF_NIGHTLY, .drops_slow = false},
    {QUESTION_HEALTH,     {TIME, FAULT, FAULT, NONE,  BOUND, SHOW,  RERUN, RERUN},
     STACKS_APART, .drops_slow = false},
    {QUESTION_FLEET,      {TIME, FAULT, FAULT, NONE,  BOUND, NONE,  FAULT, RERUN},
     STACKS_TOGETHER, .drops_slow = false},
};
// clang-format on

const Treatment *treatment_of(Question question)
{
    for (size_t i = 0; i < G_N_ELEMENTS(treatments); i++)
        if (treatments[i].question == question)
            return &treatments[i];
    return NULL;
}
