#include "runner/drivers/clock.h"
#include "runner/drivers/cpu/multiplier.h"
#include "runner/drivers/cpu/quiet.h"
#include "tests/unit/check.h"

#include <stdatomic.h>

#define PATIENCE_SECONDS 120

typedef struct {
    double seconds;
    atomic_bool started;
    atomic_bool done;
} Spin;

static void *spin(void *data)
{
    Spin *state = data;
    int64_t start = clock_now();
    state->started = true;
    while (!state->done && clock_seconds_since(start) < state->seconds)
        continue;
    state->done = true;
    return NULL;
}

static GThread *start_spinning(Spin *state)
{
    GThread *thread = g_thread_new("spin) S (", spin, state);
    while (!state->started)
        g_thread_yield();
    return thread;
}

static void the_wait_outlasts_a_spinning_thread(void **state G_GNUC_UNUSED)
{
    Spin brief = {.seconds = 0.3};
    GThread *thread = start_spinning(&brief);
    assert_true(quiet_wait(PATIENCE_SECONDS));
    assert_true(brief.done);
    g_thread_join(thread);
}

static void the_wait_gives_up_at_its_limit(void **state G_GNUC_UNUSED)
{
    Spin endless = {.seconds = PATIENCE_SECONDS};
    GThread *thread = start_spinning(&endless);
    assert_false(quiet_wait(0.01));
    endless.done = true;
    g_thread_join(thread);
}

static void only_work_that_leaves_the_blas_workers_idle_rests(void **state G_GNUC_UNUSED)
{
    float a = 1;
    float c = 0;
    const Gemm wide = {ELEMENT_FLOAT32, ELEMENT_FLOAT32, .m = 1,  .n = 1, .k = 1,
                       .batch = 1,      .a = &a,         .b = &a, .c = &c};
    Gemm narrow = wide;
    narrow.input = ELEMENT_FLOAT16;

    Multiplier *multiplier = multiplier_new(2, NULL);
    multiplier_run(multiplier, &narrow);
    assert_true(multiplier_rest(multiplier, &narrow) == 0);
    multiplier_run(multiplier, &wide);
    assert_true(multiplier_rest(multiplier, &wide) == 0);
    assert_true(multiplier_rest(multiplier, &narrow) > 0);
    assert_true(multiplier_rest(multiplier, NULL) == 0);
    multiplier_run(multiplier, &wide);
    assert_true(multiplier_rest(multiplier, NULL) > 0);
    multiplier_free(multiplier);

    multiplier = multiplier_new(1, NULL);
    multiplier_run(multiplier, &wide);
    assert_true(multiplier_rest(multiplier, &narrow) == 0);
    multiplier_free(multiplier);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_wait_outlasts_a_spinning_thread),
        cmocka_unit_test(the_wait_gives_up_at_its_limit),
        cmocka_unit_test(only_work_that_leaves_the_blas_workers_idle_rests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
