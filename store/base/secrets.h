/* Finds passwords and tokens, so that they reach no store and no output. Any thread may call these.
 */
#pragma once

#include <stdbool.h>

#define SECRET_HIDDEN "(hidden)"

/* Whether a variable's name says that it holds one. */
bool secret_is_named(const char *name);

/* The text with each replaced: in a URL, after such a name, in a well-known shape, or learnt.
 * It is `text` itself, which may be NULL, or else interned. */
const char *secrets_hide(const char *text);

/* A shell may have put the value of such a variable into any other, or into an argument. Call it
 * before there are threads. */
void secrets_learn(char *const *environment);

/* Likewise for those in a command line, which the command may echo. */
void secrets_learn_from(const char *command);
