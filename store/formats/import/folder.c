#include "store/formats/import/folder.h"

#include "store/base/text.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool is_left_out(const char *name)
{
    static const char *const patterns[] = {
        ".*", "*.journal", "*.journal.*", "*.lock", "*.partial", "*.partial-??????",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    return false;
}

/* NAME.pdf beside NAME.h5. */
static bool is_stores_report(const char *folder, const char *name)
{
    if (!g_str_has_suffix(name, ".pdf"))
        return false;
    g_autofree char *store =
        g_strdup_printf("%s/%.*s.h5", folder, (int)(strlen(name) - strlen(".pdf")), name);
    return g_file_test(store, G_FILE_TEST_IS_REGULAR);
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

static bool queue_entries(const char *folder, GQueue *waiting, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (!entries)
        return error_errno(error, "read", folder);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (!is_left_out(name) && !is_stores_report(folder, name))
            g_queue_push_tail(waiting, g_build_filename(folder, name, NULL));
    return true;
}

static char *identity_of(const struct stat *status)
{
    return g_strdup_printf("%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

GPtrArray *folder_files(const char *path, int max_depth, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GQueue waiting = G_QUEUE_INIT;
    g_queue_push_tail(&waiting, g_strdup(path));
    bool listed = true;
    guint left_at_depth = 1;
    for (int depth = 0; listed && waiting.length > 0;) {
        g_autofree char *next = g_queue_pop_head(&waiting);
        struct stat status;
        bool exists = stat(next, &status) == 0;
        if (!exists && !g_file_test(next, G_FILE_TEST_IS_SYMLINK))
            listed = error_errno(error, "read", next);
        else if (!exists || S_ISREG(status.st_mode))
            g_ptr_array_add(files, g_steal_pointer(&next));
        else if (S_ISDIR(status.st_mode) && depth <= max_depth &&
                 g_hash_table_add(visited, identity_of(&status)))
            listed = queue_entries(next, &waiting, error);
        if (--left_at_depth == 0) {
            left_at_depth = waiting.length;
            depth++;
        }
    }
    g_queue_clear_full(&waiting, g_free);
    g_ptr_array_sort(files, compare_paths);
    return listed ? g_steal_pointer(&files) : NULL;
}
