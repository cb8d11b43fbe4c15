/* Users' text in a CSV cell. csv_text_restore undoes csv_text_guard for every valid UTF-8 text.
 *  - Text that a spreadsheet would take for a formula gets an apostrophe in front.
 *  - A control character other than tab and line feed is spelled as in Office Open XML: _x001B_.
 * The caller frees each result. NULL means that the text needs no change, as nearly all do. */
#pragma once

char *csv_text_guard(const char *text);
char *csv_text_restore(const char *cell);
