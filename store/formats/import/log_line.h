/* One line of a log, freed of what terminals, forums and Markdown add: colour codes go, and every
 * run of spaces of any kind, table bars and emphasis marks becomes one plain space. */
#pragma once

#include "store/base/units.h"

typedef struct {
    int64_t number;
    GString *text;
    GString *split;   /* holds the words */
    GPtrArray *words; /* char * */
} LogLine;

LogLine *log_line_new(void);
void log_line_free(LogLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogLine, log_line_free)

/* `raw` is valid UTF-8. */
void log_line_set(LogLine *line, int64_t number, const char *raw);

/* Empty past the last word. */
const char *log_word(const LogLine *line, guint index);

/* The text from that word to the end. */
const char *log_text_from(const LogLine *line, guint index);

/* These ignore letter case. The index of the first word that is `word`, perhaps with a launcher's
 * prefix or a # stuck to its front; the number of words if there is none. */
guint log_find_word(const LogLine *line, const char *word);
bool log_has_word(const LogLine *line, const char *word);

/* What follows `marker`, or NULL. */
const char *log_after(const LogLine *line, const char *marker);

/* The whole number that follows `marker`, or NO_VALUE. */
int64_t log_number_after(const LogLine *line, const char *marker);

/* A line such as "..." that stands for lines left out. */
bool log_is_ellipsis(const LogLine *line);

/* A line that says that a program died. */
bool log_is_crash(const LogLine *line);

/* "node1" of "node1:" or "[1,0]<stdout>:node1:"; else NULL. The caller frees it. */
char *word_as_host(const char *word);

/* A word of digits; else NO_VALUE. The second also takes one with a prefix, as in "[0]:128". */
int64_t word_as_count(const char *word);
int64_t word_as_first_count(const char *word);

/* A decimal number, which may be negative, "nan" or "inf". */
bool word_as_number(const char *word, double *number);
