#include "runner/measure/expert_rows.h"

static GArray *numbers_from(int first, int count)
{
    GArray *numbers = g_array_sized_new(FALSE, FALSE, sizeof(int), (guint)count);
    for (int number = first; number < first + count; number++)
        g_array_append_val(numbers, number);
    return numbers;
}

static int by_expert(gconstpointer a, gconstpointer b, gpointer data)
{
    const Routing *routing = data;
    int slots = routing->own_tokens * routing->rule.top_k;
    return routing->choices[*(const int *)a % slots] - routing->choices[*(const int *)b % slots];
}

static int by_home(gconstpointer a, gconstpointer b, gpointer routing)
{
    return routing_home(routing, *(const int *)a) - routing_home(routing, *(const int *)b);
}

/* GLib's sort is stable. */
GArray *expert_rows_at_home(const Routing *routing)
{
    int slots = routing->own_tokens * routing->rule.top_k;
    GArray *rows = numbers_from(routing->rank * slots, slots);
    g_array_sort_with_data(rows, by_expert, (gpointer)routing);
    return rows;
}

static GArray *rows_of_side(const Work *work, const Routing *routing, bool is_home)
{
    if (is_home && !work->multiplies)
        return expert_rows_at_home(routing);
    if (is_home)
        return numbers_from(routing->rank * routing->own_tokens, routing->own_tokens);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_vals(rows, routing->served, (guint)routing_rows(routing));
    if (!work->multiplies)
        g_array_sort_with_data(rows, by_home, (gpointer)routing);
    for (guint i = 0; work->multiplies && work->dispatches && i < rows->len; i++)
        g_array_index(rows, int, i) /= routing->rule.top_k;
    return rows;
}

GArray *expert_rows_held(const Work *work, const Routing *routing)
{
    return rows_of_side(work, routing, work->transfer != TRANSFER_NONE && work->dispatches);
}

GArray *expert_rows_at_end(const Work *work, const Routing *routing)
{
    return rows_of_side(work, routing, work->transfer != TRANSFER_NONE && !work->dispatches);
}
