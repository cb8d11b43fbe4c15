/* Reads a file that goes with a question: a workload, or with ACCEPTANCES that of --accept. */
#include "store/formats/acceptance.h"
#include "store/formats/traffic/traffic.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

bool fuzz_one(const uint8_t *data, size_t size)
{
    int descriptor = file_holding(data, size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    g_autoptr(GError) error = NULL;
#ifdef ACCEPTANCES
    g_autoptr(GPtrArray) acceptances = acceptances_new();
    bool is_read = acceptances_read(path, acceptances, &error);
#else
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) messages =
        traffic_read((const char *const[]){path, NULL}, 1, warnings, &error);
    bool is_read = messages != NULL;
    for (guint i = 0; is_read && i < messages->len; i++) {
        const Message *message = message_at(messages, i);
        g_assert(message->bytes > 0 && message->ranks > 0 && message->count > 0);
    }
#endif
    close(descriptor);
    g_assert(is_read == (error == NULL));
    return is_read;
}
