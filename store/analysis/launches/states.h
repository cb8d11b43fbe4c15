/* The states that a launch can be in, and the one table of what each question does with them. */
#pragma once

#include "store/analysis/inquiry.h"

typedef enum {
    LAUNCH_OK,
    LAUNCH_WRONG,  /* in some round */
    LAUNCH_FAILED, /* or hung, with no later success in its own launch */
    LAUNCH_UNSUPPORTED,
    LAUNCH_DISTURBED, /* by other processes, in half of its rounds or more */
    LAUNCH_SHARED_GPU,
    LAUNCH_UNFINISHED, /* its run ended before all the rounds that it planned */
    LAUNCH_LOST,       /* a file that should have been a launch */
    LAUNCH_STATE_COUNT,
} LaunchState;

/* From USE_AS_BOUND on, a launch gives way to any that has an earlier use. */
typedef enum {
    USE_UNDECIDED,
    USE_TIME,
    USE_AS_FAULT,    /* the case has failed */
    USE_AFTER_RERUN, /* its time counts, but nothing passes until it is launched again */
    USE_AS_BOUND,    /* the true time may be shorter, so it shows nothing to be slow */
    USE_FOR_SHOW,    /* its time says nothing of speed */
    USE_NOTHING,
} Use;

typedef enum { STACKS_TOGETHER, STACKS_APART, STACKS_APART_IF_NIGHTLY, STACKS_OF_TEAMS } StackRule;

typedef struct {
    Question question;
    Use uses[LAUNCH_STATE_COUNT];
    StackRule stacks;
    bool drops_slow; /* a launch that was slow as a whole is an accident, and not what is sought */
} Treatment;

/* NULL for a question that the table lacks. */
const Treatment *treatment_of(Question question);
