/* Settings, planted failures, and the accounts that are checked at exit. */
#include "tests/gpu/stand_in/stand_in.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define PATIENCE_SECONDS 120

static GHashTable *calls;
static GHashTable *resources;

void violation(const char *function, const char *rule)
{
    fprintf(stderr, "stand-in: %s: %s\n", function, rule);
    _Exit(70);
}

int setting(const char *variable, int otherwise)
{
    const char *text = g_getenv(variable);
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : otherwise;
}

int launcher_rank(void)
{
    return setting("OMPI_COMM_WORLD_RANK", 0);
}

bool call_fails(const char *name)
{
    char *key = (char *)g_intern_string(name);
    int *count = g_hash_table_lookup(calls, key);
    if (!count)
        g_hash_table_insert(calls, key, count = g_new0(int, 1));
    ++*count;

    const char *planted = g_getenv("STAND_IN_FAIL");
    if (!planted)
        return false;
    g_auto(GStrv) parts = g_strsplit(planted, ":", 3);
    return g_strv_length(parts) == 3 && g_str_equal(parts[0], name) &&
           g_ascii_strtoll(parts[1], NULL, 10) == launcher_rank() &&
           *count >= g_ascii_strtoll(parts[2], NULL, 10);
}

bool call_is_dropped(const char *name)
{
    const char *planted = g_getenv("STAND_IN_DROP");
    if (!planted)
        return false;
    g_auto(GStrv) parts = g_strsplit(planted, ":", 2);
    const int *count = g_hash_table_lookup(calls, g_intern_string(name));
    return g_strcmp0(parts[0], name) == 0 &&
           (!parts[1] || (count && *count >= g_ascii_strtoll(parts[1], NULL, 10)));
}

bool product_is_flipped(void)
{
    static int64_t products;
    const char *planted = g_getenv("STAND_IN_FLIP");
    return planted && setting("STAND_IN_FLIP", 0) == launcher_rank() &&
           ++products % g_ascii_strtoll(strchr(planted, ':') + 1, NULL, 10) == 0;
}

void *resource_new(size_t size)
{
    void *resource = g_malloc0(size);
    g_hash_table_add(resources, resource);
    return resource;
}

void resource_free(void *resource)
{
    require(g_hash_table_remove(resources, resource), "the handle is not a live one");
}

bool resource_is_live(const void *resource)
{
    return g_hash_table_contains(resources, resource);
}

void wait_for_peers(int64_t start)
{
    require(g_get_monotonic_time() - start < (int64_t)PATIENCE_SECONDS * G_USEC_PER_SEC,
            "deadlock");
    g_usleep(20);
}

/* The linker sends the runner's dlopen() here, so that it finds cuBLASLt in this process. */
void *runner_dlopen(const char *name, int flags) __asm__("__wrap_dlopen");
void *runner_dlopen(const char *name, int flags)
{
    return dlopen(name && g_str_has_prefix(name, "libcublasLt.") ? NULL : name, flags);
}

gboolean runner_read(const char *path, char **text, gsize *size,
                     GError **error) __asm__("__wrap_g_file_get_contents");
gboolean runner_read(const char *path, char **text, gsize *size, GError **error)
{
    g_autofree char *own = g_strconcat(g_getenv("STAND_IN_ROOT"), path, NULL);
    return g_file_get_contents(own && g_file_test(own, G_FILE_TEST_EXISTS) ? own : path, text, size,
                               error);
}

__attribute__((constructor)) static void open_accounts(void)
{
    calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    resources = g_hash_table_new_full(NULL, NULL, g_free, NULL);
}

static void print_count(void *name, void *count, void *file)
{
    fprintf(file, "%d %s %d\n", launcher_rank(), (const char *)name, *(int *)count);
}

__attribute__((destructor)) static void close_accounts(void)
{
    const char *path = g_getenv("STAND_IN_CALLS");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        g_hash_table_foreach(calls, print_count, file);
        require(fclose(file) == 0, "cannot write STAND_IN_CALLS");
    }
    require(g_getenv("STAND_IN_FAIL") || g_hash_table_size(resources) == 0,
            "memory or a handle was never freed");
}
