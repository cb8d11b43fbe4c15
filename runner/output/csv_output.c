#include "runner/output/csv_output.h"

#include "store/base/output_file.h"
#include "store/file/lock.h"
#include "store/formats/export/exporter.h"

/* Far longer than any job needs to add its rows. */
#define LOCK_PATIENCE_SECONDS 30

/* The caller frees it with free(). */
static char *export_text(const Run *run, GError **error)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    bool exported = stream && export_run(&ddlb_csv_exporter, run, stream, error);
    bool closed = stream && fclose(stream) == 0;
    if (exported && closed)
        return text;
    if (exported || !stream)
        error_set_errno(error, "make", "the CSV");
    free(text);
    return NULL;
}

/* What the file should hold once `run` is added. */
static GString *combine(const char *path, bool replace, const Run *run, GError **error)
{
    g_autofree char *old = NULL;
    size_t old_size = 0;
    if (!replace && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        !g_file_get_contents(path, &old, &old_size, error))
        return NULL;
    g_autofree char *new = export_text(run, error);
    if (!new || old_size == 0)
        return new ? g_string_new(new) : NULL;

    size_t header = strcspn(new, "\r\n");
    if (strcspn(old, "\r\n") != header || strncmp(old, new, header) != 0) {
        error_set(error, ERROR_INPUT,
                  "'%s' does not have the columns of DDLB's CSV, so no rows can be added to it; "
                  "choose another --output-csv, or replace it with --force",
                  path);
        return NULL;
    }
    GString *contents = g_string_new_len(old, (gssize)old_size);
    if (old[old_size - 1] != '\n')
        g_string_append_c(contents, '\n');
    /* Times have 17 digits, so no other launch has these rows. */
    const char *rows = new + header + strspn(new + header, "\r\n");
    return strstr(contents->str, rows) ? contents : g_string_append(contents, rows);
}

bool csv_output_check(const char *path, bool replace, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return error_errno(error, "create the folder", folder);
    g_autoptr(Lock) lock = lock_await(path, LOCK_PATIENCE_SECONDS, error);
    g_autoptr(OutputFile) trial = lock ? output_file_new(path, error) : NULL;
    g_autoptr(Run) empty = run_new("empty", "ddlb-run");
    g_autoptr(GString) contents = trial ? combine(path, replace, empty, error) : NULL;
    return contents != NULL;
}

bool csv_output_write(const char *path, bool replace, const Run *run, GError **error)
{
    g_autoptr(Lock) lock = lock_await(path, LOCK_PATIENCE_SECONDS, error);
    g_autoptr(GString) contents = lock ? combine(path, replace, run, error) : NULL;
    return contents && output_file_write(path, contents->str, contents->len, error);
}
