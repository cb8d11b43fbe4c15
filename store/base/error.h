/* Library code returns false or NULL and sets a GError; only main() prints it and exits.
 * A message is one sentence for users: the problem first, its subject quoted, then what to do. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define DDLB_ERROR ddlb_error_quark()
GQuark ddlb_error_quark(void);

typedef enum {
    ERROR_INPUT,       /* bad usage or bad input */
    ERROR_DAMAGED,     /* one of our own files is no longer whole */
    ERROR_LOCKED,      /* another writer has the file */
    ERROR_UNSUPPORTED, /* this build, hardware or shape cannot do it; nothing went wrong */
    ERROR_EMPTY,       /* an input holds nothing at all */
    ERROR_STALE,       /* a file on NFS was replaced while it was open */
    ERROR_TIMEOUT,     /* a wait was given up */
    ERROR_SYSTEM,      /* the operating system or a library failed */
} ErrorCode;

#define EXIT_BAD_INPUT 2

#define error_set(error, code, ...) g_set_error(error, DDLB_ERROR, (int)(code), __VA_ARGS__)

/* For `return error_false(...)`. */
#define error_false(error, code, ...) (error_set(error, code, __VA_ARGS__), false)

/* Sets "cannot ACTION 'PATH': " and errno's text. */
void error_set_errno(GError **error, const char *action, const char *path);
#define error_errno(error, action, path) (error_set_errno(error, action, path), false)

static inline bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, DDLB_ERROR, (int)code);
}
