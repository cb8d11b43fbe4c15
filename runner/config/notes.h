/* Remarks for stderr. Every rank collects the same ones, mostly before MPI has said which rank
 * should speak. A remark is kept once, however often it is made. */
#pragma once

#include <glib.h>

typedef struct Notes Notes;

Notes *notes_new(void);
void notes_free(Notes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notes, notes_free)

void notes_add(Notes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints those that it has not printed yet. */
void notes_print(Notes *notes);
