#include "store/present/findings.h"

#include <math.h>

const char *const finding_kind_names[FINDING_KIND_COUNT + 1] = {
    [FINDING_WARNING] = "warning",           [FINDING_PATTERN] = "pattern",
    [FINDING_COMPONENT] = "component",       [FINDING_SLOW_RANK] = "slow_rank",
    [FINDING_UNSTABLE] = "unstable",         [FINDING_ENVIRONMENT] = "environment",
    [FINDING_NOT_OBSERVED] = "not_observed", [FINDING_TRUST] = "trust",
    [FINDING_NEXT_STEP] = "next_step",       [FINDING_CHANGE] = "change",
    [FINDING_SUSPECT] = "suspect",
};

const char *const finding_kind_titles[FINDING_KIND_COUNT] = {
    [FINDING_WARNING] = "Warning",
    [FINDING_CHANGE] = "Change",
    [FINDING_SUSPECT] = "Suspect",
    [FINDING_PATTERN] = "Pattern",
    [FINDING_COMPONENT] = "Cause",
    [FINDING_SLOW_RANK] = "Slow rank",
    [FINDING_UNSTABLE] = "Unstable",
    [FINDING_ENVIRONMENT] = "Environment",
    [FINDING_NOT_OBSERVED] = "Not observed",
    [FINDING_TRUST] = "Evidence",
    [FINDING_NEXT_STEP] = "Next",
};

static void finding_free(gpointer data)
{
    Finding *finding = data;
    g_free(finding->text);
    g_free(finding);
}

GPtrArray *findings_new(void)
{
    return g_ptr_array_new_with_free_func(finding_free);
}

void findings_add(GPtrArray *findings, FindingKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){kind, g_strdup_vprintf(format, arguments)};
    va_end(arguments);

    guint place = findings->len;
    while (place > 0 && ((const Finding *)findings->pdata[place - 1])->kind > kind)
        place--;
    g_ptr_array_insert(findings, (gint)place, finding);
}

void findings_add_skipped(GPtrArray *findings, const Selection *input)
{
    if (input && input->skipped)
        findings_add(findings, input->lost ? FINDING_WARNING : FINDING_TRUST, "Skipped %s.",
                     input->skipped);
    if (input && input->lost)
        findings_add(findings, FINDING_NEXT_STEP,
                     "A job that dies at its start leaves such a file. Read it and run that job "
                     "again, or remove the file if it was no launch.");
}

char *lost_describe(const SkippedInput *lost)
{
    return g_strdup_printf("A launch may be lost: '%s' (%s)", lost->path, lost->why);
}
