/* Texts and arrays that one rank knows and all need. Every call is collective. */
#pragma once

#include <glib.h>

/* Rank 0's text, interned, or NULL if it passed NULL. What the others pass is ignored. */
const char *share_text(const char *text);

/* Every rank's text, in rank order. The caller frees them. */
GStrv share_all_texts(const char *text);

/* Replaces the other ranks' elements with rank 0's, which must hold no pointers. */
void share_array(GArray *array);
