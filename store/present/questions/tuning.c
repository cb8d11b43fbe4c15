#include "store/present/questions/tuning.h"

#include "store/present/digest.h"
#include "store/workload/known_facts.h"

GPtrArray *tuning_variables(const Ranking *ranking)
{
    GPtrArray *names = g_ptr_array_new();
    if (fact_is_variable(ranking->key))
        g_ptr_array_add(names, (gpointer)ranking->key);
    for (guint i = 0; i < ranking->differences->len; i++)
        if (fact_is_variable(g_array_index(ranking->differences, Difference, i).name))
            g_ptr_array_add(names,
                            (gpointer)g_array_index(ranking->differences, Difference, i).name);
    return names;
}

const char *tuning_setting(const Ranking *ranking, const char *value, const char *variable)
{
    for (guint i = 0; i < ranking->views->len; i++) {
        const View *view = ranking->views->pdata[i];
        if (g_str_equal(view->label, value))
            return run_values(view->runs->pdata[0], variable);
    }
    return NULL;
}

const char *tuning_default(const Ranking *ranking)
{
    g_autoptr(GPtrArray) variables = tuning_variables(ranking);
    for (guint i = 0; variables->len && i < ranking->views->len; i++) {
        const char *value = ((const View *)ranking->views->pdata[i])->label;
        guint unset = 0;
        while (unset < variables->len && !tuning_setting(ranking, value, variables->pdata[unset]))
            unset++;
        if (unset == variables->len)
            return intern(value);
    }
    return NULL;
}

const Choice *tuning_winner(const CaseOrder *order, const char *plain)
{
    const Choice *usual = case_order_find(order, plain);
    const Choice *best = usual ? case_order_choice(order, 0) : NULL;
    return usual && !usual->failed && !choice_is_best(usual) && usual->ratio_low > 1 &&
                   best->launches > 1 && usual->launches > 1
               ? best
               : NULL;
}

static char *export_line(const Ranking *ranking, const char *value)
{
    g_autoptr(GPtrArray) variables = tuning_variables(ranking);
    GString *line = g_string_new("export");
    for (guint i = 0; i < variables->len; i++) {
        const char *setting = tuning_setting(ranking, value, variables->pdata[i]);
        g_autofree char *word = g_strconcat(variables->pdata[i], "=", setting, NULL);
        if (setting)
            text_append_shell_word(line, word);
    }
    return g_string_free(line, FALSE);
}

void tuning_advise(const Ranking *ranking, GPtrArray *findings)
{
    g_autoptr(GPtrArray) variables = tuning_variables(ranking);
    const char *plain = tuning_default(ranking);
    const Choice *usual = plain ? case_order_find(ranking->overall, plain) : NULL;
    if (!plain && variables->len &&
        (fact_is_variable(ranking->key) || g_str_equal(ranking->key, LABEL_SIDE)))
        findings_add(findings, FINDING_TRUST,
                     "No launch left %s unset, so the default may be faster than all of these.",
                     (const char *)variables->pdata[0]);
    if (!usual)
        return;
    const Choice *winner = tuning_winner(ranking->overall, plain);
    g_autofree char *gain = change_describe_interval(
        (RatioInterval){1 / usual->ratio, 1 / usual->ratio_high, 1 / usual->ratio_low});
    if (!winner) {
        findings_add(findings, FINDING_PATTERN, "Over all, nothing is shown to beat the default.");
        return;
    }
    findings_add(findings, FINDING_PATTERN, "Against the default, %s changes the time by %s.",
                 winner->name, gain);
    bool wins_throughout = !ranking_failures(ranking, winner->name);
    for (guint i = 0; !ranking->unpriced && i < ranking->shared->len; i++)
        wins_throughout &= choice_is_best(case_order_find(ranking->shared->pdata[i], winner->name));
    g_autofree char *line = export_line(ranking, winner->name);
    if (wins_throughout)
        findings_add(findings, FINDING_NEXT_STEP, "For production: %s", line);
    else
        findings_add(findings, FINDING_NEXT_STEP,
                     "The winner depends on the size. --format nccl-tuner or ompi-rules writes a "
                     "file that chooses by size.");
}
