#include "store/formats/acceptance.h"

#include "store/base/units.h"
#include "store/formats/requirement.h"
#include "store/formats/text_file.h"

#define MAX_ACCEPTANCES 10000

static void acceptance_free(gpointer data)
{
    filter_free(((Acceptance *)data)->filter);
    g_free(data);
}

GPtrArray *acceptances_new(void)
{
    return g_ptr_array_new_with_free_func(acceptance_free);
}

/* A # inside quotes belongs to a value. */
static char *find_comment(char *line)
{
    for (char quote = 0; *line && (quote || *line != '#'); line++)
        if (*line == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *line))
            quote = *line;
    return line;
}

static bool parse_line(char *line, Acceptance *acceptance, GError **error)
{
    char *comment = find_comment(line);
    const char *reason = *comment ? text_intern(g_strstrip(comment + 1)) : NULL;
    acceptance->reason = reason ? reason : intern("no reason was given");
    *comment = '\0';
    g_auto(GStrv) words = rule_words(line, error);
    if (!words)
        return false;
    if (g_regex_match_simple("^\\d{4}[/.]\\d\\d[/.]\\d\\d$", words[0], G_REGEX_RAW, 0))
        g_strdelimit(words[0], "/.", '-');
    if (instant_parse(words[0], &acceptance->date, error))
        acceptance->filter = rule_conditions(words, error);
    return acceptance->filter != NULL;
}

bool acceptances_read(const char *path, GPtrArray *acceptances, GError **error)
{
    g_auto(GStrv) lines = text_file_lines(path, TRUE, error);
    for (size_t i = 0; lines && lines[i]; i++) {
        if (!*lines[i] || *lines[i] == '#')
            continue;
        if (acceptances->len == MAX_ACCEPTANCES)
            return error_false(error, ERROR_INPUT, "'%s' has over %d changes", path,
                               MAX_ACCEPTANCES);
        g_autofree char *place = g_strdup_printf("'%s', line %zu", path, i + 1);
        Acceptance acceptance = {.place = intern(place)};
        if (!parse_line(lines[i], &acceptance, error)) {
            g_prefix_error(error, "%s: ", place);
            return false;
        }
        g_ptr_array_add(acceptances, g_memdup2(&acceptance, sizeof acceptance));
    }
    return lines != NULL;
}
