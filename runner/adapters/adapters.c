#include "runner/adapters/adapters.h"

#include "runner/adapters/visit.h"
#include "runner/sweep/python_spelling.h"
#include "store/base/program.h"
#include "store/workload/impl_name.h"

#include <unistd.h>

struct Adapters {
    WorkerSettings settings;
    GHashTable *files;  /* of the user's, by `impl` name */
    GPtrArray *workers; /* Worker */
};

static void worker_free(gpointer worker)
{
    worker_close(worker);
    g_free(worker);
}

void adapters_close(Adapters *adapters)
{
    g_ptr_array_unref(adapters->workers);
    g_hash_table_unref(adapters->files);
    g_free(adapters);
}

static Worker *worker_for(Adapters *adapters, const CaseKey *key)
{
    const char *name = impl_name(key->impl);
    Grouping grouping = case_grouping(key);
    for (guint i = 0; i < adapters->workers->len; i++) {
        Worker *worker = adapters->workers->pdata[i];
        if (worker->name == name && worker->grouping.size == grouping.size &&
            worker->grouping.stride == grouping.stride)
            return worker;
    }
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){&adapters->settings, name, g_hash_table_lookup(adapters->files, name),
                       .grouping = grouping};
    g_ptr_array_add(adapters->workers, worker);
    return worker;
}

static bool measure(void *data, const Delegation *task, GError **error)
{
    const CaseKey *key = &task->assignment->key;
    Worker *worker = worker_for(data, key);
    bool ok = worker_open(worker, key->primitive, NULL, error) && visit_run(worker, task, error);
    if (worker->interpreter && task->assignment->first_visit)
        worker_echo(worker);
    else if (worker->interpreter)
        g_ptr_array_unref(interpreter_take_output(worker->interpreter));
    if (worker_is_ddlb(worker))
        worker_close(worker);
    return ok;
}

static bool note_files(Adapters *adapters, const Setting *files, GError **error)
{
    for (guint i = 0; files && i < files->values->len; i++) {
        const char *path = setting_value(files, i);
        const char *name = adapter_impl(path);
        const char *other = g_hash_table_lookup(adapters->files, name);
        if (access(path, R_OK) != 0) {
            error_set_errno(error, "read the adapter", path);
            return false;
        }
        if (framework_find(name) || (other && other != path) || strpbrk(name, ";,") ||
            !g_utf8_validate(path, -1, NULL))
            return error_false(error, ERROR_INPUT, "'%s' cannot be called %s; rename the file",
                               path, name);
        g_hash_table_insert(adapters->files, (gpointer)name, (gpointer)path);
    }
    return true;
}

static bool start_workers(Adapters *adapters, const Sweep *sweep, GArray *facts, GError **error)
{
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < sweep->cases->len; i++) {
        const CaseKey *key = &sweep_case(sweep, i)->key;
        Worker *worker = impl_is_python(key->impl) ? worker_for(adapters, key) : NULL;
        if (!worker ||
            !g_hash_table_add(tried, g_strdup_printf("%p %s", (void *)worker, key->primitive)))
            continue;
        g_autoptr(GError) failure = NULL;
        if (!worker_open(worker, key->primitive, facts, &failure) &&
            !error_is(failure, ERROR_UNSUPPORTED))
            return error_false(error, ERROR_INPUT, "%s cannot start: %s", worker->name,
                               failure->message);
        if (worker_is_ddlb(worker))
            worker_close(worker);
    }
    return true;
}

static void warn_of_unused_files(const Adapters *adapters, const Setting *files)
{
    for (guint i = 0; files && world_rank() == 0 && i < files->values->len; i++) {
        const char *name = adapter_impl(setting_value(files, i));
        bool is_used = false;
        for (guint j = 0; j < adapters->workers->len; j++)
            is_used |= ((const Worker *)adapters->workers->pdata[j])->name == name;
        if (!is_used)
            program_warn("no case uses '%s'; add --impl %s", setting_value(files, i), name);
    }
}

Adapters *adapters_open(const Sweep *sweep, const Setting *files, Engine *engine,
                        const WorkerSettings *settings, GArray *facts, GError **error)
{
    g_autoptr(Adapters) adapters = g_new(Adapters, 1);
    *adapters = (Adapters){*settings, g_hash_table_new(NULL, NULL),
                           .workers = g_ptr_array_new_with_free_func(worker_free)};
    if (!world_agree(note_files(adapters, files, error), error) ||
        !start_workers(adapters, sweep, facts, error))
        return NULL;
    warn_of_unused_files(adapters, files);
    engine_set_delegate(engine, measure, adapters);
    return g_steal_pointer(&adapters);
}
