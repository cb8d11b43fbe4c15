#include "runner/config/notes.h"

#include "store/base/program.h"

struct Notes {
    GHashTable *seen; /* owns the texts */
    GPtrArray *waiting;
};

Notes *notes_new(void)
{
    Notes *notes = g_new0(Notes, 1);
    notes->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    notes->waiting = g_ptr_array_new();
    return notes;
}

void notes_free(Notes *notes)
{
    g_ptr_array_unref(notes->waiting);
    g_hash_table_unref(notes->seen);
    g_free(notes);
}

void notes_add(Notes *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_contains(notes->seen, text))
        return;
    g_ptr_array_add(notes->waiting, text);
    g_hash_table_add(notes->seen, g_steal_pointer(&text));
}

void notes_print(Notes *notes)
{
    for (guint i = 0; i < notes->waiting->len; i++)
        program_say("%s", (const char *)notes->waiting->pdata[i]);
    g_ptr_array_set_size(notes->waiting, 0);
}
