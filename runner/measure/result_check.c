#include "runner/measure/result_check.h"

#include "runner/drivers/cpu/elements.h"

#include <inttypes.h>
#include <math.h>

bool check_read_value(Device *device, Element element, const void *array, int64_t index,
                      double *value, GError **error)
{
    double stored = 0; /* room for any element */
    size_t size = element_size(element);
    if (!device->class->read(device, &stored, (const char *)array + (size_t)index * size, size,
                             error))
        return false;
    elements_to_double(element, &stored, value, 1);
    return true;
}

double check_allowed_error(const ResultCheck *check, double expected)
{
    return check->tolerance.absolute + check->tolerance.relative * fabs(expected);
}

char *check_describe(const ResultCheck *check, int64_t index, double actual, double expected)
{
    const Work *work = check->work;
    g_autofree char *place =
        work->multiplies ? g_strdup_printf("row %" PRId64 ", column %" PRId64,
                                           (work->routing.experts ? 0 : work->result_rows.first) +
                                               index / work->n,
                                           index % work->n)
                         : g_strdup_printf("element %" PRId64, index);
    if (isnan(actual))
        return g_strdup_printf("%s is NaN, as if it or its input was never written", place);
    return g_strdup_printf("%s is %.9g, not %.9g within %.2g", place, actual, expected,
                           check_allowed_error(check, expected));
}

bool check_compare(ResultCheck *check, int64_t start, int64_t count, GError **error)
{
    Device *device = check->device;
    ElementCheck comparison = {
        .element = check->element,
        .count = count,
        .actual = check->result + (size_t)start * element_size(check->element),
        .expected = check->expected,
        .absolute = check->tolerance.absolute,
        .relative = check->tolerance.relative,
    };
    Mismatches found = {0};
    if (!device->class->compare(device, &comparison, &found, error))
        return false;
    trial_report(check->trial, STAGE_VALIDATION);
    check->compared += count;
    check->wrong += found.count;
    if (found.count == 0 || check->first_wrong)
        return true;

    double actual = 0;
    double expected = 0;
    if (!check_read_value(device, check->element, comparison.actual, found.first, &actual, error) ||
        !check_read_value(device, element_widened(check->element), check->expected, found.first,
                          &expected, error))
        return false;
    check->first_wrong = check_describe(check, start + found.first, actual, expected);
    return true;
}
