/* Runs a fuzz target on a folder. Files named bad-* must be refused, and all others accepted. */
#include "store/formats/import/folder.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

static bool replay(const char *path)
{
    g_autofree char *data = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &data, &size, NULL))
        return false;
    g_autofree char *name = g_path_get_basename(path);
    /* Every way of cutting it short, as a kill would, must be harmless too. */
    for (size_t cut = 0; cut < size; cut += 1 + size / 200)
        LLVMFuzzerTestOneInput((const uint8_t *)data, cut);
    return fuzz_one((const uint8_t *)data, size) != g_str_has_prefix(name, "bad-");
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) files = argc == 2 ? folder_files(argv[1], ANY_DEPTH, NULL) : NULL;
    bool passed = files && files->len > 0;
    for (guint i = 0; files && i < files->len; i++) {
        bool as_named = replay(files->pdata[i]);
        printf("%s %s\n", as_named ? "ok    " : "FAILED", (const char *)files->pdata[i]);
        passed = passed && as_named;
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
