#include "runner/watchdog/rescue.h"

#include "runner/output/results.h"
#include "store/base/program.h"
#include "store/file/recorder.h"
#include "store/file/store_file.h"

/* Another host may not have flushed its last appends, so only the journal's owner folds it. */
static bool settle(const Rescue *rescue, GError **error)
{
    g_autoptr(Lock) lock = lock_adopt(rescue->run.output, rescue->run.lock_holder, error);
    if (!lock || (rescue->timed_out && !recorder_add_timeout(rescue->run.output, rescue->timed_out,
                                                             rescue->round, rescue->reason, error)))
        return false;
    if (!rescue->owns_journal)
        return true;
    g_autoptr(Dataset) dataset = store_file_read_locked(lock, error);
    return dataset && store_file_write(lock, dataset, error);
}

void rescue_results(const Rescue *rescue, const char *failure)
{
    g_autoptr(Dataset) dataset = NULL;
    if (rescue->run.id) {
        g_autoptr(GError) error = NULL;
        if (!settle(rescue, &error))
            program_warn("%s", error->message);
        dataset = store_file_read(rescue->run.output, NULL);
    }
    results_print(dataset, dataset ? dataset_find_run(dataset, rescue->run.id) : NULL, failure);
}
