#include "store/file/lock.h"
#include "store/file/lock_holder.h"
#include "tests/unit/check.h"

#include <sys/wait.h>
#include <unistd.h>

/* A lock like this process's own, but for the fields given as "key=value" lines. */
static void plant_lock(const char *changes)
{
    g_autofree char *self = lock_holder_self();
    g_autofree char *holder = g_strconcat(self, changes, "\n", NULL);
    assert_true(g_file_set_contents("a.h5.lock", holder, -1, NULL));
}

static bool can_lock(void)
{
    g_autoptr(Lock) lock = lock_acquire("a.h5", false, NULL);
    return lock != NULL;
}

static void a_second_writer_is_refused(G_GNUC_UNUSED void **state)
{
    Lock *first = lock_acquire("a.h5", false, NULL);
    GError *error = NULL;
    assert_null(lock_acquire("a.h5", false, &error));
    assert_contains(error->message, g_get_host_name());
    assert_error(&error, ERROR_LOCKED, "ddlb-store recover --force a.h5");
    assert_true(lock_check(first, NULL));

    assert_int_equal(symlink("a.h5", "link.h5"), 0);
    assert_null(lock_acquire("link.h5", false, NULL));
    lock_release(first);
    assert_false(g_file_test("a.h5.lock", G_FILE_TEST_EXISTS));
}

static void a_broken_lock_is_noticed(G_GNUC_UNUSED void **state)
{
    Lock *first = lock_acquire("a.h5", false, NULL);
    g_autoptr(Lock) second = lock_acquire("a.h5", true, NULL);
    GError *error = NULL;
    assert_false(lock_check(first, &error));
    assert_error(&error, ERROR_LOCKED, "was broken");
    assert_null(lock_adopt("a.h5", lock_holder(first), NULL));
    lock_release(first);
    g_autoptr(Lock) adopted = lock_adopt("a.h5", lock_holder(second), NULL);
    assert_true(adopted && lock_check(second, NULL));
}

static pid_t die_holding_the_lock(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(lock_acquire("a.h5", false, NULL) ? 0 : 1);
    siginfo_t ending;
    assert_int_equal(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT), 0);
    assert_int_equal(ending.si_status, 0);
    return child;
}

static void a_zombie_or_dead_process_holds_nothing(G_GNUC_UNUSED void **state)
{
    pid_t zombie = die_holding_the_lock();
    assert_true(can_lock());
    assert_int_equal(waitpid(zombie, NULL, 0), zombie);
    pid_t dead = die_holding_the_lock();
    assert_int_equal(waitpid(dead, NULL, 0), dead);
    assert_true(can_lock());
}

static void only_a_holder_known_to_be_gone_is_replaced(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *holder;
        bool is_gone;
    } cases[] = {
        {"process_start=1", true},
        {"boot=of a namesake", false},
        {"process_start=1\npid_namespace=a container", false},
        {"host=elsewhere\nboot=other", false},
        {"host=elsewhere\njob_restarts=", true},
        {"host=elsewhere\njob_restarts=\njob=8", false},
        {"host=elsewhere\njob_restarts=\njob_cluster=other", false},
    };
    g_setenv("SLURM_JOB_ID", "7", TRUE);
    g_setenv("SLURM_RESTART_COUNT", "1", TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        plant_lock(cases[i].holder);
        assert_int_equal(can_lock(), cases[i].is_gone);
    }
}

static void a_lock_that_was_never_written_is_replaced(G_GNUC_UNUSED void **state)
{
    assert_true(g_file_set_contents("a.h5.lock", "", 0, NULL));
    assert_true(can_lock());
    assert_true(g_file_set_contents("a.h5.lock", "somebody else's file", -1, NULL));
    assert_false(can_lock());
}

#define WRITERS 8
#define TURNS 20

static bool add_marks(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        g_autoptr(Lock) lock = lock_await("marks", 60, NULL);
        g_autofree char *old = NULL;
        if (!lock || !g_file_get_contents("marks", &old, NULL, NULL))
            return false;
        g_autofree char *new = g_strconcat(old, "|", NULL);
        if (!g_file_set_contents("marks", new, -1, NULL))
            return false;
    }
    return true;
}

static void waiting_writers_take_turns(G_GNUC_UNUSED void **state)
{
    assert_true(g_file_set_contents("marks", "", 0, NULL));
    for (int i = 0; i < WRITERS; i++)
        if (fork() == 0)
            _exit(add_marks() ? 0 : 1);
    for (int i = 0; i < WRITERS; i++) {
        int status;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    g_autofree char *marks = NULL;
    assert_true(g_file_get_contents("marks", &marks, NULL, NULL));
    assert_int_equal(strlen(marks), WRITERS * TURNS);
}

static void waiting_ends_with_the_holders_name(G_GNUC_UNUSED void **state)
{
    plant_lock("host=elsewhere");
    GError *error = NULL;
    assert_null(lock_await("a.h5", 0.1, &error));
    assert_contains(error->message, "on elsewhere");
    assert_error(&error, ERROR_LOCKED, "remove 'a.h5.lock'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_second_writer_is_refused),
        scratch_test(a_broken_lock_is_noticed),
        scratch_test(a_zombie_or_dead_process_holds_nothing),
        scratch_test(only_a_holder_known_to_be_gone_is_replaced),
        scratch_test(a_lock_that_was_never_written_is_replaced),
        scratch_test(waiting_writers_take_turns),
        scratch_test(waiting_ends_with_the_holders_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
