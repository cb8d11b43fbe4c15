#include "store/analysis/launches/states.h"
#include "tests/unit/check.h"

static void every_question_has_a_use_for_every_state(void **state G_GNUC_UNUSED)
{
    for (unsigned question = 1; question & QUESTION_ANY; question <<= 1) {
        assert_non_null(treatment_of(question));
        for (LaunchState each = 0; each < LAUNCH_STATE_COUNT; each++)
            assert_int_not_equal(treatment_of(question)->uses[each], USE_UNDECIDED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_question_has_a_use_for_every_state)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
