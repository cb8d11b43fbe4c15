/* Reads a configuration as far as --dry-run does. With MODEL, it is a Hugging Face config.json. */
#include "runner/config/launches.h"
#include "runner/sweep/sweep.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

bool fuzz_one(const uint8_t *data, size_t size)
{
    int descriptor = file_holding(data, size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
#ifdef MODEL
    const char *words[] = {"ddlb-run", "--tokens", "64", "--model", path, NULL};
#else
    const char *words[] = {"ddlb-run", path, NULL};
#endif
    g_autoptr(GError) error = NULL;
    g_autoptr(Notes) notes = notes_new();
    g_autoptr(Options) options = options_parse(&run_command, (char *const *)words, &error);
    g_autoptr(Config) config = config_load(options, notes, &error);
    g_autoptr(GPtrArray) launches = config ? launches_needed(config, &error) : NULL;
    const Target target = {.device = intern("cuda"), .ranks = 2, .nodes = 1};
    g_autoptr(Sweep) sweep = launches ? sweep_new(config, &target, notes, &error) : NULL;
    close(descriptor);
    g_assert((sweep == NULL) == (error != NULL));
    return sweep != NULL;
}
