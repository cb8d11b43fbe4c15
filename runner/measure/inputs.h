/* What goes into a plan's buffers, as patterns that any rank can regenerate. */
#pragma once

#include "runner/measure/trial.h"

/* Each has seeds of its own, so that nothing left by timed iterations can pass validation. */
typedef enum { INPUTS_FOR_TIMING, INPUTS_FOR_VALIDATION, INPUTS_FOR_RECHECKS } InputSet;

/* Parts of the whole job's A and B, the second laid out as the type's GEMM takes it. */
Pattern inputs_a(const Work *work, InputSet set, Range rows, Range depth);
Pattern inputs_b(const Work *work, InputSet set, Range depth, Range columns);

/* For a transfer alone: the result, as one row for each sender. Of a sum it is known only
 * under INPUTS_FOR_VALIDATION. */
Pattern inputs_transferred(const Work *work, InputSet set);

/* This rank's BUFFER_A or BUFFER_B. */
Pattern inputs_of(const Trial *trial, InputSet set, BufferId buffer);

/* Where there are experts: the job's rows of those numbers, and those experts' weights. */
bool inputs_fill_rows(const Trial *trial, InputSet set, const int *numbers, int64_t count, void *to,
                      Element element, GError **error);
Pattern inputs_of_experts(const Work *work, InputSet set, Range experts);

/* Fills the inputs and poisons every other buffer, which also makes the system map its pages. */
bool inputs_load(const Trial *trial, InputSet set, GError **error);
bool inputs_poison(const Trial *trial, GError **error);
