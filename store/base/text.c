#include "store/base/text.h"

#define MAX_NAMES_LISTED 40
#define MAX_QUOTED_LENGTH 80

static bool changes_direction(gunichar c)
{
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *printable = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_iscntrl(c))
            g_string_append_printf(printable, "\\x%02x", c);
        else if (changes_direction(c))
            g_string_append_printf(printable, "\\u%04x", c);
        else
            g_string_append_unichar(printable, c);
    }
    return g_string_free(printable, FALSE);
}

char *text_clip(const char *text, size_t characters)
{
    if ((size_t)g_utf8_strlen(text, -1) <= characters)
        return g_strdup(text);
    if (characters == 0)
        return g_strdup("");
    g_autofree char *start = g_utf8_substring(text, 0, (glong)characters - 1);
    return g_strconcat(start, "…", NULL);
}

const char *text_intern(const char *text)
{
    if (!text || !*text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *clipped = text_clip(valid, MAX_TEXT_LENGTH);
    return intern(clipped);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

char *text_wrap(const char *text, size_t indent, size_t width)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    GString *wrapped = g_string_new(NULL);
    size_t column = indent;
    for (char **word = words; *word; word++) {
        size_t word_width = text_width(*word);
        if (word != words && column + 1 + word_width > width) {
            g_string_append_printf(wrapped, "\n%*s", (int)indent, "");
            column = indent;
        } else if (word != words) {
            g_string_append_c(wrapped, ' ');
            column++;
        }
        g_string_append(wrapped, *word);
        column += word_width;
    }
    return g_string_free(wrapped, FALSE);
}

int text_compare(const char *a, const char *b)
{
    if (a == b)
        return 0;
    if (!a || !b)
        return a ? 1 : -1;
    return strverscmp(a, b);
}

static int compare_text_pointers(gconstpointer a, gconstpointer b)
{
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

void texts_sort_unique(GPtrArray *texts)
{
    g_ptr_array_sort(texts, compare_text_pointers);
    guint kept = 0;
    for (guint i = 0; i < texts->len; i++)
        if (kept == 0 || text_compare(texts->pdata[kept - 1], texts->pdata[i]) != 0)
            texts->pdata[kept++] = texts->pdata[i];
    g_ptr_array_set_size(texts, (gint)kept);
}

/* Levenshtein's, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const char *name, const char *const *names)
{
    size_t length = strlen(name);
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (; *names && length <= MAX_QUOTED_LENGTH; names++) {
        size_t distance = edit_distance(name, *names);
        bool plausible =
            distance <= MAX(length, strlen(*names)) / 2 || (length >= 3 && strstr(*names, name));
        if (plausible && distance < least) {
            least = distance;
            nearest = *names;
        }
    }
    return nearest;
}

void text_set_unknown(GError **error, const char *kind, const char *name, const char *const *names)
{
    g_autofree char *printable = text_printable(name);
    g_autofree char *quoted = text_clip(printable, MAX_QUOTED_LENGTH);
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "unknown %s '%s'", kind, quoted);

    const char *nearest = text_nearest(name, names);
    if (nearest)
        g_string_append_printf(message, "; did you mean '%s'?", nearest);
    else if (*names)
        g_string_append_c(message, '.');

    size_t count = 0;
    for (; names[count]; count++)
        if (count < MAX_NAMES_LISTED)
            g_string_append_printf(message, "%s%s", count ? ", " : " Choose from: ", names[count]);
    if (count > MAX_NAMES_LISTED)
        g_string_append_printf(message, " and %zu more", count - MAX_NAMES_LISTED);
    error_set(error, ERROR_INPUT, "%s", message->str);
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

char *text_list(const GPtrArray *texts, size_t limit)
{
    size_t shown = texts->len <= limit + 1 ? texts->len : limit;
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *valid = g_utf8_make_valid(texts->pdata[i], -1);
        g_autofree char *item = text_clip(valid, MAX_LISTED_LENGTH);
        const char *separator = i + 1 == texts->len ? " and " : ", ";
        g_string_append_printf(list, "%s%s", i ? separator : "", item);
    }
    if (shown < texts->len)
        g_string_append_printf(list, " and %zu more", texts->len - shown);
    return g_string_free(list, FALSE);
}

void text_append_shell_word(GString *command, const char *word)
{
    bool is_plain =
        *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+=.,:/@%")];
    g_autofree char *printable = text_printable(word);
    g_autofree char *quoted = is_plain ? NULL : g_shell_quote(word);
    if (g_str_equal(printable, word)) {
        g_string_append_printf(command, " %s", is_plain ? word : quoted);
        return;
    }
    g_autofree char *escaped = g_strescape(word, NULL);
    g_autoptr(GString) inside = g_string_new(escaped);
    g_string_replace(inside, "'", "\\'", 0);
    g_string_append_printf(command, " $'%s'", inside->str);
}

char *text_skip_mark(char *text)
{
    return g_str_has_prefix(text, "\uFEFF") ? text + strlen("\uFEFF") : text;
}

char *text_squeeze(const char *text)
{
    GString *squeezed = g_string_new(NULL);
    for (const char *at = g_str_is_ascii(text) ? text : ""; *at; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(squeezed, g_ascii_tolower(*at));
    return g_string_free(squeezed, FALSE);
}

char *texts_join(const GPtrArray *texts, const char *separator)
{
    GString *joined = g_string_new(NULL);
    for (guint i = 0; i < texts->len; i++)
        g_string_append_printf(joined, "%s%s", i ? separator : "", (const char *)texts->pdata[i]);
    return g_string_free(joined, FALSE);
}

GRegex *regex_once(GRegex **kept, const char *pattern)
{
    if (!*kept)
        *kept = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    return *kept;
}

/* What follows the file and line, up to the next colon. */
static const char *gist_of(const char *warning)
{
    static GRegex *parts;
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex_once(&parts, "^'.*?'(?: line \\d+)?: ([^:]+)"), warning, 0, &match))
        return intern(warning);
    g_autofree char *gist = g_match_info_fetch(match, 1);
    return intern(gist);
}

GPtrArray *warnings_fold(const GPtrArray *warnings)
{
    const guint most_unfolded = 3;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < warnings->len; i++) {
        gpointer gist = (gpointer)gist_of(warnings->pdata[i]);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, gist));
        g_hash_table_insert(counts, gist, GUINT_TO_POINTER(count + 1));
    }
    GPtrArray *folded = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < warnings->len; i++) {
        const char *warning = warnings->pdata[i];
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, gist_of(warning)));
        if (count > most_unfolded) {
            g_ptr_array_add(folded,
                            g_strdup_printf("%s (and %u more like it)", warning, count - 1));
            g_hash_table_remove(counts, gist_of(warning));
        } else if (count) {
            g_ptr_array_add(folded, g_strdup(warning));
        }
    }
    return folded;
}
