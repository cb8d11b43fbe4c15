#include "store/formats/import/log_line.h"

#include <string.h>

#define DIGITS "0123456789"
#define MAX_COUNT_DIGITS 15

/* How a launcher's prefix or a comment mark can end. */
#define PREFIX_ENDS ":>]#\""

LogLine *log_line_new(void)
{
    LogLine *line = g_new(LogLine, 1);
    *line = (LogLine){0, g_string_new(NULL), g_string_new(NULL), g_ptr_array_new()};
    return line;
}

void log_line_free(LogLine *line)
{
    if (!line)
        return;
    g_string_free(line->text, TRUE);
    g_string_free(line->split, TRUE);
    g_ptr_array_unref(line->words);
    g_free(line);
}

/* The bytes of the terminal's control sequence that starts here, or 0. */
static size_t control_sequence_length(const char *text)
{
    if (text[0] != '\033' || (text[1] != '[' && text[1] != '('))
        return 0;
    size_t length = 2 + strspn(text + 2, DIGITS ";:?");
    return length + (g_ascii_isalpha(text[length]) ? 1 : 0);
}

static bool separates(gunichar character)
{
    if (character < 0x80)
        return character <= ' ' || character == '|' || character == '*' || character == '`';
    return g_unichar_isspace(character) || g_unichar_iscntrl(character) ||
           g_unichar_type(character) == G_UNICODE_FORMAT;
}

void log_line_set(LogLine *line, int64_t number, const char *raw)
{
    line->number = number;
    char *start = g_string_set_size(line->text, strlen(raw))->str;
    char *out = start;
    while (*raw) {
        size_t skipped = control_sequence_length(raw);
        const char *next = skipped ? raw + skipped : g_utf8_next_char(raw);
        if (!skipped && !separates((guchar)*raw < 0x80 ? (gunichar)*raw : g_utf8_get_char(raw)))
            while (raw < next)
                *out++ = *raw++;
        else if (!skipped && out > start && out[-1] != ' ')
            *out++ = ' ';
        raw = next;
    }
    g_string_truncate(line->text, (size_t)(out - start) - (out > start && out[-1] == ' '));

    g_ptr_array_set_size(line->words, 0);
    char *rest = g_string_assign(line->split, line->text->str)->str;
    while (rest && *rest)
        g_ptr_array_add(line->words, strsep(&rest, " "));
}

const char *log_word(const LogLine *line, guint index)
{
    return index < line->words->len ? line->words->pdata[index] : "";
}

const char *log_text_from(const LogLine *line, guint index)
{
    return index < line->words->len ? line->text->str + (log_word(line, index) - line->split->str)
                                    : "";
}

static const char *without_prefix(const char *word)
{
    const char *start = word + strlen(word);
    while (start > word && !strchr(PREFIX_ENDS, start[-1]))
        start--;
    return start;
}

guint log_find_word(const LogLine *line, const char *word)
{
    if (!log_after(line, word))
        return line->words->len;
    guint index = 0;
    while (index < line->words->len &&
           g_ascii_strcasecmp(without_prefix(log_word(line, index)), word) != 0)
        index++;
    return index;
}

bool log_has_word(const LogLine *line, const char *word)
{
    return log_find_word(line, word) < line->words->len;
}

const char *log_after(const LogLine *line, const char *marker)
{
    const char *found = strcasestr(line->text->str, marker);
    return found ? found + strlen(marker) : NULL;
}

static int64_t leading_count(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    return digits > 0 && digits <= MAX_COUNT_DIGITS ? g_ascii_strtoll(text, NULL, 10) : NO_VALUE;
}

int64_t log_number_after(const LogLine *line, const char *marker)
{
    const char *rest = log_after(line, marker);
    return rest ? leading_count(rest) : NO_VALUE;
}

bool log_is_ellipsis(const LogLine *line)
{
    static const char *const marks[] = {"...", "…", "⋮", "<snip>", "[snip]"};
    for (guint i = 0; i < line->words->len; i++) {
        const char *word = log_word(line, i);
        word += strspn(word, "[(#");
        for (size_t j = 0; j < G_N_ELEMENTS(marks); j++)
            if (g_str_has_prefix(word, marks[j]) || g_str_equal(log_word(line, i), marks[j]))
                return true;
    }
    return false;
}

bool log_is_crash(const LogLine *line)
{
    static const char *const signs[] = {
        "Test NCCL failure",
        "Test CUDA failure",
        "Test HIP failure",
        "Test failure",
        "Test timeout",
        "Segmentation fault",
        "Process received signal",
        "Caught signal",
        "exited on signal",
        "core dumped",
        "MPI_ABORT",
        "BAD TERMINATION",
        "srun: error",
        "CANCELLED AT",
        "non-zero exit code",
        "non-zero status",
        "Abort(",
        "MPI_Abort",
        "Fatal error in ",
        "Assertion failed in file",
        "APPLICATION TERMINATED WITH",
        "KILLED BY SIGNAL",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strstr(line->text->str, signs[i]))
            return true;
    return false;
}

char *word_as_host(const char *word)
{
    g_autofree char *bare = g_strndup(word, strlen(word) - (g_str_has_suffix(word, ":") ? 1 : 0));
    const char *host = without_prefix(bare);
    return g_ascii_isalnum(*host) && word_as_count(host) == NO_VALUE ? g_strdup(host) : NULL;
}

int64_t word_as_count(const char *word)
{
    return word[strspn(word, DIGITS)] ? NO_VALUE : leading_count(word);
}

int64_t word_as_first_count(const char *word)
{
    return word_as_count(without_prefix(word));
}

bool word_as_number(const char *word, double *number)
{
    if (!*word || !strchr(DIGITS "-nNiI", *word) || strpbrk(word, "xX"))
        return false;
    char *end = NULL;
    *number = g_ascii_strtod(word, &end);
    return !*end;
}
