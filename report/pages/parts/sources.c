#include "report/pages/parts/sources.h"

#include "store/base/output_file.h"
#include "store/file/journal.h"

#include <stdio.h>

/* How libharu begins a file, and how ours names its maker: "ddlb-report" in UTF-16. */
#define OWN_START "\n%\xB7\xBE\xAD\xAA\n"
#define OWN_CREATOR "/Creator <FEFF00640064006C0062002D007200650070006F00720074"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static void source_free(void *data)
{
    Source *source = data;
    g_free(source->path);
    g_free(source->sha256);
    g_free(source);
}

static char *checksum(const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rb");
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guchar block[1 << 16];
    while (file && !feof(file) && !ferror(file))
        g_checksum_update(sum, block, (gssize)fread(block, 1, sizeof block, file));
    if (!file || ferror(file)) {
        error_set_errno(error, "read", path);
        return NULL;
    }
    return g_strdup(g_checksum_get_string(sum));
}

static bool is_file(const char *path)
{
    return !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool add_source(GPtrArray *sources, GHashTable *seen, const char *path, GError **error)
{
    if (g_hash_table_contains(seen, path) || g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    Source *source = g_new0(Source, 1);
    source->path = g_strdup(path);
    g_ptr_array_add(sources, source);
    g_hash_table_add(seen, source->path);
    if (!is_file(path))
        return true;
    source->sha256 = checksum(path, error);
    g_autofree char *journal = path_beside(path, JOURNAL_SUFFIX);
    return source->sha256 && (!is_file(journal) || add_source(sources, seen, journal, error));
}

GPtrArray *sources_new(const char *const *paths, const GPtrArray *selections, GError **error)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(source_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *paths; paths++)
        if (!add_source(sources, seen, *paths, error))
            return NULL;
    for (guint i = 0; i < selections->len; i++) {
        const GPtrArray *runs = ((const Selection *)selections->pdata[i])->dataset->runs;
        for (guint j = 0; j < runs->len; j++) {
            const char *path = ((const Run *)runs->pdata[j])->input;
            if (path && is_file(path) && !add_source(sources, seen, path, error))
                return NULL;
        }
    }
    return g_steal_pointer(&sources);
}

/* An empty file counts, since mktemp makes those. A report that was signed or annotated has had an
 * update appended, and is no longer only ours. */
static bool is_own_report(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size == 0)
        return file != NULL;
    const char *bytes = g_mapped_file_get_contents(file);
    const char *end = memmem(bytes, size, "%%EOF", strlen("%%EOF"));
    return memmem(bytes, MIN(size, sizeof "%PDF-1.3" OWN_START), OWN_START, strlen(OWN_START)) &&
           memmem(bytes, size, OWN_CREATOR, strlen(OWN_CREATOR)) && end &&
           bytes + size - end <= (ptrdiff_t)sizeof "%%EOF\n";
}

static bool promises_another_format(const char *output)
{
    return g_str_equal(output, "-") ||
           g_regex_match_simple("\\.(?!pdf$)[a-z][a-z0-9]{0,7}$", output,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool sources_check_output(const GPtrArray *sources, const char *output, bool force, GError **error)
{
    for (guint i = 0; i < sources->len; i++) {
        const char *path = ((const Source *)sources->pdata[i])->path;
        if (path_is_same_file(output, g_str_equal(path, "-") ? "/dev/stdin" : path))
            return error_false(error, ERROR_INPUT,
                               "the output '%s' is also an input; give -o another name", output);
    }
    if (promises_another_format(output))
        return error_false(error, ERROR_INPUT,
                           "the output '%s' is not a PDF's name; use -o FILE.pdf, or ddlb-compare "
                           "--format for text",
                           output);
    return force || !is_file(output) || is_own_report(output) ||
           error_false(error, ERROR_INPUT,
                       "the output '%s' exists and is not a report that ddlb-report wrote; give -o "
                       "another name, or replace it with --force",
                       output);
}
