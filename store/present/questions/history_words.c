#include "store/present/questions/history_words.h"

#include "store/analysis/history/trend.h"
#include "store/base/text.h"
#include "store/present/digest.h"

#include <math.h>

/* Cases that differ by more are not described by one figure. */
#define WIDE_RANGE 1.1

#define MAX_CHANGE_LENGTH 120
#define MAX_DATES 3

const char *const case_state_names[CASE_COUNT] = {
    "failing",  "stepped_slower", "drifted_slower", "suspect", "stopped",
    "accepted", "returned",       "faster",         "steady",  "unknown",
};

static int64_t day_of(const History *history, guint night)
{
    return night_first_run(history->nights, night)->started / G_TIME_SPAN_DAY;
}

char *night_format(const History *history, guint night)
{
    bool shares_day =
        (night > 0 && day_of(history, night - 1) == day_of(history, night)) ||
        (night + 1 < history->nights->len && day_of(history, night + 1) == day_of(history, night));
    return date_format(night_first_run(history->nights, night)->started,
                       shares_day ? DATE_AND_TIME : DATE_ONLY);
}

/* "25% slower", or "2.41x as slow". */
static void append_size(GString *text, double ratio)
{
    g_autofree char *share = percent_format(fabs(ratio - 1));
    if (ratio >= 2)
        g_string_append_printf(text, "%.2fx as slow", ratio);
    else
        g_string_append_printf(text, "%s %s", share, ratio > 1 ? "slower" : "faster");
}

static Parts parts_differing(const GPtrArray *cases, const CaseKey *key)
{
    Parts parts = 0;
    for (guint i = 0; i < cases->len; i++)
        parts |= key_differences(key, &((const CaseResult *)cases->pdata[i])->key);
    return parts;
}

/* What the cases share, where that is not what all of them do. */
static void append_subject(GString *text, const History *history, const GPtrArray *cases)
{
    append_share(text, cases->len, history->cases->len);
    const CaseKey *first = &((const CaseResult *)cases->pdata[0])->key;
    Parts differing = parts_differing(cases, first);
    Parts varying = parts_differing(history->view->cases, first);
    varying |= varying & PARTS_SIZE ? PARTS_SIZE : 0;
    CaseKey shared =
        key_without(first, differing | ~varying | (differing & PARTS_SIZE ? PARTS_SIZE : 0));
    g_autofree char *name = case_key_name(&shared, " ", ", ");
    if (*name)
        g_string_append_printf(text, " (%s)", name);
}

static void append_environment(GString *text, const Change *change, size_t limit)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < change->environment->len; i++) {
        g_autofree char *whole = environment_change_describe(change->environment->pdata[i]);
        g_ptr_array_add(texts, text_clip(whole, MAX_CHANGE_LENGTH));
    }
    g_autofree char *list = text_list(texts, limit);
    const char *when = change->shift.kind == CHANGE_STEP ? "then" : "meanwhile";
    if (texts->len)
        g_string_append_printf(text, " What changed %s: %s.", when, list);
    else
        g_string_append_printf(text, " No recorded version or setting changed %s.", when);
}

char *change_describe(const History *history, const Change *change, size_t environment_limit)
{
    const Shift *shift = &change->shift;
    bool stands = shift->ended == NO_NIGHT;
    bool is_one = change->cases->len == 1;
    GString *text = g_string_new(NULL);
    append_subject(text, history, change->cases);
    g_string_append(text, shift->kind == CHANGE_DRIFT ? " drifted "
                          : !stands                   ? is_one ? " was " : " were "
                          : shift->provisional        ? is_one ? " looks " : " look "
                          : is_one                    ? " is "
                                                      : " are ");
    append_size(text, shift->ratio);
    g_autofree char *least = ratio_format(change->least_ratio);
    g_autofree char *greatest = ratio_format(change->greatest_ratio);
    if (change->greatest_ratio > WIDE_RANGE * change->least_ratio)
        g_string_append_printf(text, " (in the median; %s to %s)", least, greatest);
    g_autofree char *start = night_format(history, shift->night);
    g_autofree char *end = stands ? NULL : night_format(history, shift->ended);
    g_string_append_printf(text, stands ? " since %s" : " from %s", start);
    if (end)
        g_string_append_printf(text, " until %s", end);
    if (stands && shift->provisional)
        g_string_append(text, shift->on_new_hosts ? ", on hosts that it had not run on before"
                              : shift->night == 1 || shift->night + 1 == history->nights->len
                                  ? ", which rests on one night"
                                  : ", which too few nights show yet");
    g_string_append_c(text, '.');
    append_environment(text, change, environment_limit);
    g_autofree char *notes = text_list(change->notes, environment_limit);
    if (*notes)
        g_string_append_printf(text, " A note on that night: %s.", notes);
    if (shift->accepted)
        g_string_append_printf(text, " Accepted: %s.", shift->accepted);
    text->str[0] = g_ascii_toupper(text->str[0]);
    return g_string_free(text, FALSE);
}

char *change_acceptance(const History *history, const Change *change)
{
    g_autofree char *date =
        date_format(night_first_run(history->nights, change->shift.night)->started, DATE_ONLY);
    GString *line = g_string_append(g_string_new(date), " where");
    g_autofree char *cluster = g_strconcat("cluster=", history_cluster(history), NULL);
    text_append_shell_word(line, cluster);
    const CaseKey *first = &((const CaseResult *)change->cases->pdata[0])->key;
    Parts narrowing =
        parts_differing(history->view->cases, first) & ~parts_differing(change->cases, first);
    for (size_t i = 0; i < KEY_PART_COUNT; i++) {
        const KeyPart *part = &key_parts[i];
        g_autofree char *value =
            part->is_number ? g_strdup_printf("%" G_GINT64_FORMAT, key_part_number(part, first))
                            : g_strdup(key_part_text(part, first));
        bool is_known = value && *value && !g_str_equal(value, "-1") && !strchr(value, ',');
        g_autofree char *condition = g_strconcat(part->name, "=", value, NULL);
        if (narrowing & 1U << i && is_known)
            text_append_shell_word(line, condition);
    }
    return g_string_free(g_string_append(line, " # REASON"), FALSE);
}

/* The newest dates first. */
static void add_last_runs(GString *text, const History *history)
{
    g_autoptr(GPtrArray) dates = g_ptr_array_new();
    for (guint i = 0; i < history->cases->len; i++) {
        guint last = ((const CaseHistory *)history->cases->pdata[i])->stopped;
        g_autofree char *date =
            last == NO_NIGHT
                ? NULL
                : date_format(night_first_run(history->nights, last)->started, DATE_ONLY);
        if (date)
            g_ptr_array_add(dates, (gpointer)intern(date));
    }
    g_autoptr(GPtrArray) distinct = g_ptr_array_copy(dates, NULL, NULL);
    texts_sort_unique(distinct);
    size_t left = dates->len;
    for (guint i = 0; i < MIN(distinct->len, MAX_DATES); i++) {
        const char *date = distinct->pdata[distinct->len - 1 - i];
        size_t count = 0;
        for (guint j = 0; j < dates->len; j++)
            count += dates->pdata[j] == date;
        left -= count;
        g_autofree char *cases = count_format(count, "case");
        g_string_append_printf(text, i == 0 ? " %s last ran on %s" : ", %s on %s", cases, date);
    }
    if (left > 0)
        g_string_append_printf(text, ", and %zu earlier", left);
    if (dates->len > 0)
        g_string_append_c(text, '.');
}

static void append_count(GString *text, const History *history, CaseState state, const char *phrase)
{
    if (history->counts[state] == 0)
        return;
    size_t start = g_string_append(text, text->len ? " " : "")->len;
    append_share(text, history->counts[state], history->cases->len);
    text->str[start] = g_ascii_toupper(text->str[start]);
    g_string_append_printf(text, " %s.", phrase);
}

char *history_headline(const History *history)
{
    const Change *lead = history->changes->len ? history->changes->pdata[0] : NULL;
    g_autofree char *slower =
        lead && shift_stands_slower(&lead->shift) ? change_describe(history, lead, 1) : NULL;
    GString *text = g_string_new(slower);
    append_count(text, history, CASE_FAILING, "failed in the newest run");
    append_count(text, history, CASE_STOPPED, "stopped running");
    add_last_runs(text, history);
    g_autofree char *last = date_format(history->silent_since, DATE_ONLY);
    if (history->silent_since != NO_VALUE)
        g_string_append_printf(text, "%sThe cluster %s has not run since %s, while others have.",
                               text->len ? " " : "", history_cluster(history), last);
    if (text->len)
        return g_string_free(text, FALSE);

    g_autofree char *cases = count_format(history->counts[CASE_STEADY], "case");
    if (lead)
        g_string_assign(text, history->counts[CASE_ACCEPTED]
                                  ? "No slower change stands but what was accepted."
                                  : "No slower change stands.");
    else if (history->counts[CASE_STEADY])
        g_string_printf(text, "No step and no drift %sin %s over %u nights.",
                        history->nights->len < TREND_MIN_NIGHTS ? "can be seen yet " : "", cases,
                        history->nights->len);
    else
        g_string_assign(text,
                        "No case has a time on two nights, so there is nothing to follow yet.");
    append_count(text, history, CASE_FASTER, "became faster");
    append_count(text, history, CASE_RETURNED, "changed and came back");
    return g_string_free(text, FALSE);
}
