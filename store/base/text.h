/* Text for people. Everything here is free of the locale. The caller frees each `char *`. */
#pragma once

#include "store/base/error.h"
#include "store/base/intern.h"

#include <stdint.h>

/* Characters in a label, name or cluster. Longer facts and reasons are cut to this. */
#define MAX_TEXT_LENGTH 4096

#define MAX_LISTED_LENGTH 200

/* Interned, as valid UTF-8 cut to MAX_TEXT_LENGTH. NULL for NULL or empty text. */
const char *text_intern(const char *text);

/* Valid UTF-8 with control and direction-changing characters escaped, so safe for a terminal. */
char *text_printable(const char *text);

/* At most `characters` characters of valid UTF-8, the last being "…" when it was cut. */
char *text_clip(const char *text, size_t characters);

/* Terminal columns that valid UTF-8 occupies. */
size_t text_width(const char *text);

/* Breaks valid UTF-8 at spaces so that, starting in column `indent`, it stays within `width`.
 * Every line but the first is indented. */
char *text_wrap(const char *text, size_t indent, size_t width);

/* Like strcmp, with NULL first and runs of digits in numeric order: node9 precedes node10. */
int text_compare(const char *a, const char *b);

/* Sorts an array of texts with text_compare, and drops repeats. It must not own them. */
void texts_sort_unique(GPtrArray *texts);

/* The member of the NULL-terminated `names` nearest to `name`; NULL if none is plausibly meant. */
const char *text_nearest(const char *name, const char *const *names);

/* Sets "unknown KIND 'NAME'; did you mean 'X'? Choose from: ...". */
void text_set_unknown(GError **error, const char *kind, const char *name, const char *const *names);
#define error_unknown(error, kind, name, names) (text_set_unknown(error, kind, name, names), false)

/* Past a UTF-8 byte-order mark, if the text starts with one. */
char *text_skip_mark(char *text);

/* Only its letters and digits, in lower case; empty unless it is ASCII. */
char *text_squeeze(const char *text);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* "s" unless `count` is one. */
const char *text_plural(int64_t count);

/* "a", "a and b", "a, b and c", or past `limit` texts, "a, b, c and 4 more". */
char *text_list(const GPtrArray *texts, size_t limit);

/* All of them, with the separator between. */
char *texts_join(const GPtrArray *texts, const char *separator);

/* The warnings, with many that say the same of different files made one line with a count. The
 * array frees them. */
GPtrArray *warnings_fold(const GPtrArray *warnings);

/* Appends a space and the word, quoted if a shell would otherwise change it. */
void text_append_shell_word(GString *command, const char *word);

/* Compiles a constant pattern, for bytes, on first use. */
GRegex *regex_once(GRegex **kept, const char *pattern);
