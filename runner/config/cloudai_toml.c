/* CloudAI's test and scenario files. With a scenario, test files and folders only define the tests
 * that it names. Without one, every test file runs. */
#include "runner/config/cloudai_test.h"
#include "runner/config/format.h"
#include "store/base/text.h"
#include "store/formats/import/folder.h"

#include <string.h>

#define DEFAULT_IMPL "pytorch;backend=nccl;order=AG_before"
#define MAX_FOLDER_DEPTH 4

static const char *const scenario_keys[] = {"name",    "Tests",    "pre_test",         "post_test",
                                            "reports", "sol_path", "job_status_check", NULL};

typedef struct {
    TestTable test;
    bool in_folder;
    const char *rival; /* another file that defines the same name */
    bool named;        /* by a scenario */
    Request *request;  /* read when first needed */
} Definition;

typedef struct {
    Notes *notes;
    GHashTable *definitions; /* Definition, by interned name */
    GPtrArray *found;        /* ConfigFile: those that came from folders */
    GHashTable *ids;
    GPtrArray *requests;
} Reader;

static void definition_free(gpointer data)
{
    Definition *definition = data;
    g_clear_pointer(&definition->request, request_free);
    g_free(definition);
}

static bool is_scenario(const ConfigFile *document)
{
    return json_object_get(document->root, "Tests") != NULL;
}

/* A file that was given hides one of the same name in a folder. */
static void define(Reader *reader, const ConfigFile *document, const char *name, bool in_folder)
{
    Definition *earlier = g_hash_table_lookup(reader->definitions, name);
    if (!earlier) {
        Definition *definition = g_new(Definition, 1);
        *definition = (Definition){.test = {document, document->root}, .in_folder = in_folder};
        g_hash_table_insert(reader->definitions, (gpointer)name, definition);
    } else if (earlier->in_folder == in_folder &&
               !json_equal(earlier->test.table, document->root)) {
        earlier->rival = document->path;
    }
}

static void define_found_file(Reader *reader, const char *path)
{
    g_autoptr(GError) problem = NULL;
    ConfigFile *document = document_read(path, &problem);
    if (!document) {
        notes_add(reader->notes, "warning: skipping a file: %s", problem->message);
        return;
    }
    g_ptr_array_add(reader->found, document);
    const char *name = scalar_text(json_object_get(document->root, "name"));
    if (name && json_object_get(document->root, "test_template_name"))
        define(reader, document, name, true);
}

static bool search_folder(Reader *reader, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) files = folder_files(folder, MAX_FOLDER_DEPTH, error);
    for (guint i = 0; files && i < files->len; i++)
        if (g_str_has_suffix(files->pdata[i], ".toml"))
            define_found_file(reader, files->pdata[i]);
    return files != NULL;
}

static Definition *find_definition(const Reader *reader, const TestTable *entry, GError **error)
{
    const char *name = test_table_text(entry, "test_name", error);
    if (!name)
        return NULL;
    const char *place = document_place(entry->document, entry->table, "test_name");
    Definition *definition = g_hash_table_lookup(reader->definitions, name);
    if (!definition) {
        g_autofree gpointer *names = g_hash_table_get_keys_as_array(reader->definitions, NULL);
        const char *nearest = text_nearest(name, (const char *const *)names);
        g_autofree char *hint = nearest ? g_strdup_printf(" (did you mean '%s'?)", nearest) : NULL;
        error_set(error, ERROR_INPUT,
                  "%s: no test is named '%s'%s; give its file, or the folder that holds it, too",
                  place, name, hint ? hint : "");
        return NULL;
    }
    if (definition->rival) {
        error_set(error, ERROR_INPUT, "%s: both '%s' and '%s' define the test '%s'; give only one",
                  place, definition->test.document->path, definition->rival, name);
        return NULL;
    }
    definition->named = true;
    return definition;
}

/* Adds the request of `test`, which is laid over `base` unless that is NULL. */
static bool add_test(Reader *reader, const char *id, const TestTable *test, Definition *base,
                     GError **error)
{
    bool is_ours;
    if (!test_table_is_ours(base ? &base->test : test, id, reader->notes, &is_ours, error))
        return false;
    if (!is_ours)
        return true;

    Request *request = request_new();
    g_ptr_array_add(reader->requests, request);
    request->id = id;
    request->is_cloudai_test = true;
    request->default_impl = DEFAULT_IMPL;
    if (base && !base->request) {
        base->request = request_new();
        if (!test_table_read(&base->test, base->request, reader->notes, error))
            return false;
    }
    if (base)
        request_override(request, base->request);
    return test_table_read(test, request, reader->notes, error);
}

static bool read_entry(Reader *reader, const TestTable *entry, GError **error)
{
    const char *id = test_table_text(entry, "id", error);
    if (!id)
        return false;
    const char *place = document_place(entry->document, entry->table, "id");
    if (!g_hash_table_add(reader->ids, (gpointer)id))
        return error_false(error, ERROR_INPUT, "%s: another test has the id '%s'", place, id);
    bool names_test = json_object_get(entry->table, "test_name") != NULL;
    if (names_test == (json_object_get(entry->table, "test_template_name") != NULL))
        return error_false(error, ERROR_INPUT,
                           "%s: the test '%s' needs either 'test_name' or 'test_template_name'",
                           place, id);
    Definition *base = names_test ? find_definition(reader, entry, error) : NULL;
    return (base || !names_test) && add_test(reader, id, entry, base, error);
}

static bool read_scenario(Reader *reader, const ConfigFile *document, GError **error)
{
    test_table_check_keys(&(TestTable){document, document->root}, scenario_keys, reader->notes);
    const json_t *entries = json_object_get(document->root, "Tests");
    g_hash_table_remove_all(reader->ids);
    for (size_t i = 0; i < MAX(json_array_size(entries), 1); i++) {
        const TestTable entry = {document, json_array_get(entries, i)};
        if (!json_is_object(entry.table))
            return error_wrong_type(error, document, document->root, "Tests",
                                    "one or more [[Tests]] tables");
        if (!read_entry(reader, &entry, error))
            return false;
    }
    return true;
}

static bool read_test_file(Reader *reader, const ConfigFile *document, bool with_scenario,
                           GError **error)
{
    const TestTable test = {document, document->root};
    if (!json_object_get(test.table, "test_template_name"))
        return error_false(error, ERROR_INPUT,
                           "'%s' is neither a CloudAI test, which has 'test_template_name', nor a "
                           "scenario, which has [[Tests]]",
                           document->path);
    const char *name = test_table_text(&test, "name", error);
    if (name && with_scenario)
        define(reader, document, name, false);
    return name && (with_scenario || add_test(reader, name, &test, NULL, error));
}

static void note_unnamed_tests(const Reader *reader)
{
    GHashTableIter at;
    g_hash_table_iter_init(&at, reader->definitions);
    for (gpointer value; g_hash_table_iter_next(&at, NULL, &value);) {
        const Definition *definition = value;
        if (!definition->in_folder && !definition->named)
            notes_add(reader->notes, "skipping '%s', which no scenario names",
                      definition->test.document->path);
    }
}

static bool read_all(Reader *reader, const ConfigFiles *files, GError **error)
{
    const GPtrArray *documents = files->documents;
    bool with_scenario = false;
    for (guint i = 0; i < documents->len; i++)
        with_scenario |= is_scenario(documents->pdata[i]);
    if (*files->folders && !with_scenario)
        return error_false(error, ERROR_INPUT,
                           "'%s' is a folder, which only supplies the tests that a scenario "
                           "names; give the scenario too, or name the test files",
                           *files->folders);

    for (guint i = 0; i < documents->len; i++)
        if (!is_scenario(documents->pdata[i]) &&
            !read_test_file(reader, documents->pdata[i], with_scenario, error))
            return false;
    for (const char *const *folder = files->folders; *folder; folder++)
        if (!search_folder(reader, *folder, error))
            return false;
    for (guint i = 0; i < documents->len; i++)
        if (is_scenario(documents->pdata[i]) && !read_scenario(reader, documents->pdata[i], error))
            return false;
    note_unnamed_tests(reader);
    return true;
}

static bool read_files(const ConfigFiles *files, GPtrArray *requests, GError **error)
{
    g_autoptr(GHashTable) definitions = g_hash_table_new_full(NULL, NULL, NULL, definition_free);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)document_free);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    Reader reader = {files->notes, definitions, found, ids, requests};
    return read_all(&reader, files, error);
}

const ConfigFormat cloudai_toml_format = {.syntax = SYNTAX_TOML, .read = read_files};
