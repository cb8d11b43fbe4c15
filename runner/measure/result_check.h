/* Holds a result against expected values, a block at a time, and keeps count of what is wrong. */
#pragma once

#include "runner/measure/inputs.h"
#include "runner/measure/tolerance.h"

typedef struct {
    const Trial *trial;
    const Work *work;
    InputSet inputs;
    Device *device;
    Element element;
    Tolerance tolerance;
    const char *result;
    void *expected;

    int64_t compared;
    int64_t wrong;
    char *first_wrong; /* a description */
} ResultCheck;

/* Compares `count` elements of the result, from `start`, with check->expected. */
bool check_compare(ResultCheck *check, int64_t start, int64_t count, GError **error);

bool check_read_value(Device *device, Element element, const void *array, int64_t index,
                      double *value, GError **error);
double check_allowed_error(const ResultCheck *check, double expected);

/* The caller frees it. */
char *check_describe(const ResultCheck *check, int64_t index, double actual, double expected);
