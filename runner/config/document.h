/* A user's JSON or TOML file as a tree that remembers the line of each key. A byte-order mark,
 * CRLF and a trailing comma are accepted. The ConfigFile owns the tree. */
#pragma once

#include "store/base/error.h"

#include <jansson.h>

#define MAX_DOCUMENT_BYTES ((size_t)4 << 20)

typedef enum { SYNTAX_JSON, SYNTAX_TOML } Syntax;

typedef struct {
    const char *path; /* interned */
    Syntax syntax;
    json_t *root; /* an object */
    GHashTable *key_lines;
} ConfigFile;

ConfigFile *document_read(const char *path, GError **error);
void document_free(ConfigFile *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConfigFile, document_free)

/* "FILE:LINE" of a key of one of the document's objects, or "FILE" if it has none. Interned. */
const char *document_place(const ConfigFile *document, json_t *object, const char *key);

/* Sets "FILE:LINE: 'KEY' must be EXPECTED, not ...", or says that the key is missing. */
void document_set_wrong_type(const ConfigFile *document, json_t *object, const char *key,
                             const char *expected, GError **error);
#define error_wrong_type(error, document, object, key, expected)                                   \
    (document_set_wrong_type(document, object, key, expected, error), false)

/* Sets "FILE:LINE: unknown key 'KEY'", with the nearest of the NULL-terminated `known`. */
void document_set_unknown_key(const ConfigFile *document, json_t *object, const char *key,
                              const char *const *known, GError **error);
#define error_unknown_key(error, document, object, key, known)                                     \
    (document_set_unknown_key(document, object, key, known, error), false)

/* A string, number or boolean as it would be typed, interned. NULL for anything else, and for a
 * string that holds a zero byte. */
const char *scalar_text(const json_t *value);
