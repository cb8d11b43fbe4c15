#include "store/formats/import/input.h"

#include "store/model/readings.h"

#include "store/base/file_io.h"
#include "store/base/output_file.h"
#include "store/file/store_file.h"
#include "store/formats/import/folder.h"
#include "store/formats/import/importer.h"
#include "store/formats/import/path_pattern.h"
#include "store/model/merge.h"
#include "store/workload/copies.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define DANGLING "a link to nothing"
#define VOID "no results"

static Dataset *read_store(const char *path, const InputPlan *plan, GError **error)
{
    if (plan->verify)
        return store_file_verify(path, error);
    if (plan->lock && path_is_same_file(path, lock_store_path(plan->lock)))
        return store_file_read_locked(plan->lock, error);
    return store_file_read(path, error);
}

static bool copy_stream(Stream *stream, int descriptor, const char *path, GError **error)
{
    for (size_t size = 1; size > 0;) {
        const char *bytes = NULL;
        if (!stream_read_bytes(stream, &bytes, &size, error))
            return false;
        if (!write_all(descriptor, bytes, size))
            return error_errno(error, "write", path);
    }
    return true;
}

static void rename_in_message(char **message, const char *copy, const char *name)
{
    GString *renamed = g_string_new(*message);
    g_string_replace(renamed, copy, name, 0);
    g_free(*message);
    *message = g_string_free(renamed, FALSE);
}

static void rename_input(Dataset *dataset, const char *copy, const char *name)
{
    for (guint i = 0; i < dataset->warnings->len; i++)
        rename_in_message((char **)&dataset->warnings->pdata[i], copy, name);
    for (guint i = 0; i < dataset->runs->len; i++)
        ((Run *)dataset->runs->pdata[i])->input = name;
    for (Cursor at = {0}; dataset_next(dataset, &at);)
        at.measurement->input = name;
}

/* HDF5 must seek, so a store that is gzipped or in a pipe is read from a temporary copy. */
static Dataset *read_store_copy(Stream *stream, const char *name, const InputPlan *plan,
                                GError **error)
{
    g_autofree char *copy = NULL;
    int descriptor = g_file_open_tmp("ddlb-XXXXXX", &copy, error);
    if (descriptor < 0)
        return NULL;
    bool copied = copy_stream(stream, descriptor, copy, error);
    Dataset *dataset = copied ? read_store(copy, plan, error) : NULL;
    close(descriptor);
    g_unlink(copy);
    if (dataset)
        rename_input(dataset, copy, intern(name));
    else if (copied && error)
        rename_in_message(&(*error)->message, copy, name);
    return dataset;
}

static bool is_stdin(const char *path)
{
    return g_str_equal(path, "-");
}

static Dataset *read_file(const char *path, const InputPlan *plan, GError **error)
{
    const char *name = is_stdin(path) ? STDIN_NAME : path;
    int descriptor = is_stdin(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_set_errno(error, "read", name);
        return NULL;
    }
    g_autoptr(Stream) stream = stream_open(descriptor, name, error);
    if (!stream)
        return NULL;

    size_t size = 0;
    const char *head = stream_head(stream, &size);
    if (!store_file_has_signature(head, size))
        return import_stream(stream, name, &plan->hints, plan->relabelling, error);
    bool in_place =
        !is_stdin(path) && !stream_is_packed(stream) && g_file_test(path, G_FILE_TEST_IS_REGULAR);
    Dataset *dataset =
        in_place ? read_store(path, plan, error) : read_store_copy(stream, name, plan, error);
    /* Only a file in no known format may be passed over in a folder. */
    if (!dataset && error && error_is(*error, ERROR_UNSUPPORTED))
        (*error)->code = ERROR_INPUT;
    return dataset;
}

void input_hints_complete(InputHints *hints)
{
    int64_t each = hints->ranks_per_node;
    if (each > 0 && hints->ranks == NO_VALUE && hints->nodes > 0 &&
        hints->nodes <= MAX_RANKS / each)
        hints->ranks = hints->nodes * each;
    if (each > 0 && hints->nodes == NO_VALUE && hints->ranks > 0 && hints->ranks % each == 0)
        hints->nodes = hints->ranks / each;
}

/* The logs of two pairs may be the same to the byte, as those of a crash are. */
static void identify_by_hosts(Run *run, const GPtrArray *hosts)
{
    g_autofree char *names = texts_join(hosts, "/");
    g_autofree char *both = g_strconcat(run->id, "/", names, NULL);
    run->id = reading_id(both, 0);
}

static void relabel_by_path(Dataset *dataset, const Relabelling *found, const InputPlan *plan,
                            bool is_store)
{
    for (guint i = 0; i < dataset->runs->len; i++) {
        Run *run = dataset->runs->pdata[i];
        run->revision += relabelling_apply(found, run) && is_store;
        if (!is_store && found->hosts)
            identify_by_hosts(run, found->hosts);
        if (!is_store && plan->relabelling)
            relabelling_apply(plan->relabelling, run);
    }
}

Dataset *input_read_file(const char *path, const InputPlan *plan, GError **error)
{
    bool is_own = plan->lock && path_is_same_file(path, lock_store_path(plan->lock));
    if (!plan->hints.path_pattern || is_own)
        return read_file(path, plan, error);
    InputPlan own = *plan;
    const char *conflict = NULL;
    g_autoptr(GError) mismatch = NULL;
    g_autoptr(Relabelling) found = path_pattern_read(path, &own.hints, &conflict, &mismatch);
    input_hints_complete(&own.hints);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Dataset) dataset = read_file(path, &own, &failure);
    bool has_no_results = error_is(failure, ERROR_UNSUPPORTED) || error_is(failure, ERROR_EMPTY);
    if (mismatch && !has_no_results) {
        error_set(error, ERROR_INPUT, "%s", mismatch->message);
        return NULL;
    }
    if (!dataset) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (conflict)
        dataset_warn(dataset, "'%s': --%s overrules what its path says", path, conflict);
    relabel_by_path(dataset, found, plan, input_is_store(path));
    return g_steal_pointer(&dataset);
}

static size_t read_head(const char *path, char *head, size_t size)
{
    int descriptor = open_plain_file(path, O_RDONLY);
    ssize_t got = descriptor < 0 ? 0 : read(descriptor, head, size);
    if (descriptor >= 0)
        close(descriptor);
    return (size_t)MAX(got, 0);
}

/* A job's standard error holds no results even when all went well. */
static bool is_never_a_launch(const char *path)
{
    static GRegex *names;
    char head[sizeof "%PDF-"] = "";
    read_head(path, head, sizeof head - 1);
    return g_str_equal(head, "%PDF-") ||
           g_regex_match(regex_once(&names, "(?i)/readme[^/]*$|[/._-](std)?err(or)?(\\.(log|txt))?"
                                            "(\\.gz)?$|\\.e\\d+$"),
                         path, 0, NULL);
}

/* In lower case, and with no number, since schedulers end a name with the job's. Interned. */
static const char *suffix_of(const char *path)
{
    static GRegex *rest;
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (g_str_has_suffix(lower, ".gz"))
        lower[strlen(lower) - strlen(".gz")] = '\0';
    const char *dot = strrchr(lower, '.');
    g_autofree char *suffix =
        g_regex_replace(regex_once(&rest, "\\d+$"), dot ? dot : "", -1, 0, "", 0, NULL);
    return intern(suffix);
}

/* `kinds` holds the folders that have results, and each suffix of theirs, alone and after its
 * folder. */
static void note_result(GHashTable *kinds, const char *path)
{
    char *folder = g_path_get_dirname(path);
    g_hash_table_add(kinds, g_strconcat(folder, "/*", suffix_of(path), NULL));
    g_hash_table_add(kinds, g_strconcat("*", suffix_of(path), NULL));
    g_hash_table_add(kinds, folder);
}

/* Where each job has a folder of its own, the results beside it are in the other folders. */
static bool is_like_a_result(GHashTable *kinds, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *kind = g_hash_table_contains(kinds, folder)
                                ? g_strconcat(folder, "/*", suffix_of(path), NULL)
                                : g_strconcat("*", suffix_of(path), NULL);
    return g_hash_table_contains(kinds, kind) && !is_never_a_launch(path);
}

static void skip(GArray *skipped, const char *path, const char *why, bool is_lost)
{
    g_array_append_vals(skipped, &(SkippedInput){text_intern(path), why, is_lost}, 1);
}

/* The first dataset is kept as it is, since merging a large one takes time and memory. */
static bool gather(Dataset **all, Dataset *more, GError **error)
{
    if (*all)
        return dataset_merge(*all, more, error);
    *all = more;
    return true;
}

/* Why the file gave no run; or NULL, with the error if it should have. */
static const char *gather_file(const char *path, const InputPlan *plan, Dataset **all,
                               GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return DANGLING;
    g_autoptr(GError) failure = NULL;
    Dataset *dataset = input_read_file(path, plan, &failure);
    if (error_is(failure, ERROR_EMPTY) || error_is(failure, ERROR_UNSUPPORTED))
        return error_is(failure, ERROR_EMPTY) ? "empty" : "no results in a known format";
    bool is_void = dataset && dataset->runs->len == 0;
    if (dataset && gather(all, dataset, &failure))
        return is_void ? VOID : NULL;
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

static bool read_folder(const char *path, const InputPlan *plan, Dataset **all, GError **error)
{
    g_autoptr(GPtrArray) files = folder_files(path, ANY_DEPTH, error);
    if (!files)
        return false;
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->len; i++) {
        g_autoptr(GError) failure = NULL;
        g_ptr_array_add(reasons, (gpointer)gather_file(files->pdata[i], plan, all, &failure));
        if (failure)
            return error_false(error, failure->code,
                               "%s. To go on without that file, move it out of '%s', or name the "
                               "others",
                               failure->message, path);
        if (!reasons->pdata[i])
            note_result(kinds, files->pdata[i]);
    }
    g_autoptr(GArray) skipped = g_array_new(FALSE, FALSE, sizeof(SkippedInput));
    bool has_read_any = false;
    for (guint i = 0; i < files->len; i++) {
        const char *why = reasons->pdata[i];
        has_read_any |= !why || g_str_equal(why, VOID);
        if (why)
            skip(skipped, files->pdata[i], why,
                 g_str_equal(why, DANGLING) || is_like_a_result(kinds, files->pdata[i]));
    }
    if (!has_read_any)
        return error_false(error, ERROR_INPUT,
                           "no file under the folder '%s' holds results in a known format", path);
    g_array_append_vals((*all)->skipped, skipped->data, skipped->len);
    g_autofree char *names = skipped_describe(skipped);
    if (names)
        dataset_warn(*all, "skipped %s", names);
    return true;
}

bool input_is_folder(const char *path)
{
    return !is_stdin(path) && g_file_test(path, G_FILE_TEST_IS_DIR);
}

static bool read_input(const char *path, const InputPlan *plan, Dataset **all, GError **error)
{
    if (input_is_folder(path))
        return read_folder(path, plan, all, error);
    Dataset *dataset = input_read_file(path, plan, error);
    if (!dataset && error && error_is(*error, ERROR_UNSUPPORTED))
        (*error)->code = ERROR_INPUT;
    if (dataset && dataset->runs->len == 0)
        skip(dataset->skipped, path, VOID, true);
    return dataset && gather(all, dataset, error);
}

Dataset *input_read(const char *const *paths, const InputPlan *plan, GError **error)
{
    g_autoptr(Dataset) all = NULL;
    for (; *paths; paths++)
        if (!read_input(*paths, plan, &all, error))
            return NULL;
    if (!all)
        return dataset_new();
    if (all->runs->len == 0) {
        error_set(error, ERROR_INPUT, "no input holds a result%s%s", all->warnings->len ? ": " : "",
                  all->warnings->len ? (const char *)all->warnings->pdata[0] : "");
        return NULL;
    }
    dataset_drop_copies(all);
    dataset_sort(all);
    return g_steal_pointer(&all);
}

static gboolean is_same_file(gconstpointer a, gconstpointer b)
{
    return path_is_same_file(a, b);
}

bool input_includes(const char *const *paths, const char *file)
{
    for (; *paths; paths++) {
        g_autoptr(GPtrArray) files =
            input_is_folder(*paths) ? folder_files(*paths, ANY_DEPTH, NULL) : NULL;
        if (files ? g_ptr_array_find_with_equal_func(files, file, is_same_file, NULL)
                  : !is_stdin(*paths) && path_is_same_file(*paths, file))
            return true;
    }
    return false;
}

bool input_is_store(const char *path)
{
    char head[16];
    size_t size =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? read_head(path, head, sizeof head) : 0;
    return size > 0 && store_file_has_signature(head, size);
}
