#include "store/formats/export/csv_text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define ESCAPE_LENGTH strlen("_x001B_")

/* Apostrophes are skipped so that text which already looks guarded is guarded again. */
static bool could_be_formula(const char *text)
{
    text += strspn(text, "' \t\n");
    return *text && strchr("=+-@", *text);
}

/* The character that the escape at `text` stands for, or 0. */
static gunichar escape_at(const char *text)
{
    if (text[0] != '_' || text[1] != 'x' || strspn(text + 2, "0123456789ABCDEF") != 4 ||
        text[6] != '_')
        return 0;
    gunichar character = (gunichar)g_ascii_strtoull(text + 2, NULL, 16);
    return g_unichar_validate(character) ? character : 0;
}

static bool needs_escape(const char *text)
{
    gunichar character = g_utf8_get_char(text);
    bool turns_text = (character >= 0x202A && character <= 0x202E) ||
                      (character >= 0x2066 && character <= 0x2069);
    bool is_control = g_unichar_iscntrl(character) && character != '\t' && character != '\n';
    /* The closing underscore of a look-alike may come from the escape that follows it. */
    bool looks_escaped =
        text[0] == '_' && text[1] == 'x' && strspn(text + 2, "0123456789ABCDEF") == 4;
    bool marks_byte_order = character == 0xFEFF;
    return turns_text || is_control || marks_byte_order || looks_escaped;
}

char *csv_text_guard(const char *text)
{
    const char *next = text;
    while (*next && !needs_escape(next))
        next = g_utf8_next_char(next);
    if (!*next && !could_be_formula(text))
        return NULL;

    GString *cell = g_string_new(could_be_formula(text) ? "'" : "");
    for (next = text; *next; next = g_utf8_next_char(next)) {
        if (needs_escape(next))
            g_string_append_printf(cell, "_x%04X_", g_utf8_get_char(next));
        else
            g_string_append_unichar(cell, g_utf8_get_char(next));
    }
    return g_string_free(cell, FALSE);
}

char *csv_text_restore(const char *cell)
{
    bool guarded = cell[0] == '\'' && could_be_formula(cell);
    if (!guarded && !strstr(cell, "_x"))
        return NULL;

    GString *text = g_string_new(NULL);
    for (const char *next = cell + guarded; *next;) {
        gunichar character = escape_at(next);
        if (character) {
            g_string_append_unichar(text, character);
            next += ESCAPE_LENGTH;
        } else {
            g_string_append_c(text, *next++);
        }
    }
    return g_string_free(text, FALSE);
}
