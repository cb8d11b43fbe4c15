/* What the programs do alike at start-up, on stderr and at exit. Diagnostics are made
 * printable line by line, so they may quote users' text. */
#pragma once

#include "store/base/error.h"

#include <stdio.h>

/* Names the program, and turns a file size limit from a fatal signal into a write error. */
void program_start(const char *name);

const char *program_version(void);

/* "NAME: ..." as one line on stderr. Any thread may call it. */
void program_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* "NAME: warning: ..." on stderr. */
void program_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* "NAME: MESSAGE" on stderr. Returns EXIT_BAD_INPUT. */
int program_refuse(const GError *error);

/* Returns `status`, or refuses if anything written to stdout was lost. */
int program_finish(int status);

/* True for a terminal, unless NO_COLOR is set. */
bool program_uses_colour(FILE *stream);
