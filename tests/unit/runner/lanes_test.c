#include "runner/drivers/cpu/lanes.h"
#include "tests/unit/check.h"

#define PATIENCE ((guint64)60 * G_USEC_PER_SEC)

static Lanes *several_queues(void)
{
    Lanes *lanes = lanes_new(NULL);
    lanes_reserve(lanes, &(Reservation){.events = 1});
    return lanes;
}

/* Signals to the other task, and waits for its signal. */
static bool meet(const Task *task, GError **error)
{
    g_async_queue_push((GAsyncQueue *)task->work, task->context);
    return g_async_queue_timeout_pop(task->context, PATIENCE) ||
           error_false(error, ERROR_SYSTEM, "the other task never ran");
}

static void a_transfer_runs_while_a_gemm_does(void **state G_GNUC_UNUSED)
{
    g_autoptr(GAsyncQueue) one = g_async_queue_new();
    g_autoptr(GAsyncQueue) other = g_async_queue_new();
    Lanes *lanes = several_queues();
    lanes_submit(lanes, LANE_COMPUTE, 0, &(Task){meet, .context = one, .work = other}, NULL);
    lanes_submit(lanes, LANE_COMMUNICATE, 1, &(Task){meet, .context = other, .work = one}, NULL);
    assert_true(lanes_finish(lanes, NULL));
    lanes_free(lanes);
}

/* Earlier letters dawdle longer, so that a missing wait would reverse them. */
static bool append_letter(const Task *task, GError **error)
{
    int letter = GPOINTER_TO_INT(task->work);
    if (letter == '!')
        return error_false(error, ERROR_SYSTEM, "planted");
    g_usleep((gulong)('e' - letter) * 2000);
    g_string_append_c(task->context, (char)letter);
    return true;
}

static void submit_letter(Lanes *lanes, LaneId lane, int queue, GString *text, char letter)
{
    Task task = {append_letter, .context = text, .work = GINT_TO_POINTER(letter)};
    assert_true(lanes_submit(lanes, lane, queue, &task, NULL));
}

static void queues_and_events_order_the_lanes(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Lanes *lanes = several_queues();
    for (int iteration = 0; iteration < 2; iteration++) {
        submit_letter(lanes, LANE_COMMUNICATE, 1, text, 'a');
        submit_letter(lanes, LANE_COMPUTE, 1, text, 'b');
        lanes_record(lanes, 1, 0);
        lanes_wait(lanes, QUEUE_URGENT, 0);
        submit_letter(lanes, LANE_COMMUNICATE, QUEUE_URGENT, text, 'c');
        assert_true(lanes_finish(lanes, NULL));
    }
    assert_string_equal(text->str, "abcabc");
    lanes_free(lanes);
}

static void a_failure_stops_both_lanes(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Lanes *lanes = several_queues();
    submit_letter(lanes, LANE_COMMUNICATE, 1, text, '!');
    submit_letter(lanes, LANE_COMPUTE, 1, text, 'a');
    GError *error = NULL;
    assert_false(lanes_finish(lanes, &error));
    assert_error(&error, ERROR_SYSTEM, "planted");
    assert_string_equal(text->str, "");
    lanes_free(lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transfer_runs_while_a_gemm_does),
        cmocka_unit_test(queues_and_events_order_the_lanes),
        cmocka_unit_test(a_failure_stops_both_lanes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
