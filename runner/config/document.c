#include "runner/config/document.h"

#include "runner/config/toml_tree.h"
#include "store/base/text.h"

#include <stdio.h>
#include <string.h>

#define WHITE_SPACE " \t\r\n"

static bool read_at_most(const char *path, char *buffer, size_t *size, GError **error)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return error_errno(error, "read", path);
    *size = fread(buffer, 1, *size, file);
    bool ok = !ferror(file) || error_errno(error, "read", path);
    fclose(file);
    return ok;
}

static char *read_text(const char *path, GError **error)
{
    size_t size = MAX_DOCUMENT_BYTES + 1;
    g_autofree char *bytes = g_malloc(size + 1);
    if (!read_at_most(path, bytes, &size, error))
        return NULL;
    if (size > MAX_DOCUMENT_BYTES) {
        error_set(error, ERROR_INPUT, "'%s' is larger than %zu MiB, the limit for a configuration",
                  path, MAX_DOCUMENT_BYTES >> 20);
        return NULL;
    }
    if (memchr(bytes, '\0', size)) {
        error_set(error, ERROR_INPUT,
                  "'%s' is binary or UTF-16, and a configuration is JSON or TOML saved as UTF-8 "
                  "(to name the output, use -o)",
                  path);
        return NULL;
    }
    bytes[size] = '\0';
    return g_utf8_make_valid(text_skip_mark(bytes), -1);
}

#define QUOTED "\"(?:[^\"\\\\\\n]++|\\\\.)*+\""
#define KEY_PART "(?:[\\w-]++|" QUOTED "|'[^'\\n]*+')[ \\t]*+\\.[ \\t]*+"

/* Jansson forgets the line of each key, and takes no trailing comma. Nor does it take the
 * Infinity and NaN that Python writes, so those become a list, which no key accepts as a number. */
static void prepare_json(char *text, json_t *key_lines)
{
    g_autoptr(GRegex) tokens = g_regex_new(
        QUOTED "|\".*+|[:\\n]|,(?=\\s*+[\\]}])|-?Infinity\\b|NaN\\b", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int line = 1;
    int at = 0;
    int end = 0;
    for (g_regex_match(tokens, text, 0, &match);
         g_match_info_matches(match) && g_match_info_fetch_pos(match, 0, &at, &end);
         g_match_info_next(match, NULL)) {
        line += text[at] == '\n';
        if (text[at] == ':')
            json_array_append_new(key_lines, json_integer(line));
        if (text[at] == ',')
            text[at] = ' ';
        if (strchr("-IN", text[at])) {
            memset(text + at, ' ', (size_t)(end - at));
            text[at] = '[';
            text[at + 1] = ']';
        }
    }
}

/* Both parsers keep keys in the order of `lines`. A key's text has one address in its object. */
static void index_keys(ConfigFile *document, json_t *value, const json_t *lines, size_t *next)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        index_keys(document, json_array_get(value, i), lines, next);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        g_hash_table_insert(document->key_lines, at, json_incref(json_array_get(lines, (*next)++)));
        index_keys(document, json_object_iter_value(at), lines, next);
    }
}

static bool parse(ConfigFile *document, char *text, GError **error)
{
    const char *start = text + strspn(text, WHITE_SPACE);
    if (*start == '\0')
        return error_false(error, ERROR_INPUT, "'%s' is empty", document->path);
    g_autofree char *name = g_ascii_strdown(document->path, -1);
    bool is_json = *start == '{' || g_str_has_suffix(name, ".json");
    document->syntax = is_json ? SYNTAX_JSON : SYNTAX_TOML;

    json_auto_t *lines = json_array();
    if (is_json)
        prepare_json(text, lines);
    /* Both parsers limit brackets, but toml++ recurses without end over a dotted key. */
    if (!is_json &&
        g_regex_match_simple("(?<![\\w\\\\-])(?:" KEY_PART "){32}", text, G_REGEX_RAW, 0))
        return error_false(error, ERROR_INPUT, "'%s' has a key nested more than 32 levels deep",
                           document->path);
    json_error_t problem;
    document->root = is_json ? json_loads(text, JSON_REJECT_DUPLICATES, &problem)
                             : toml_tree_parse(text, lines, &problem);
    if (!document->root)
        return error_false(error, ERROR_INPUT, "%s:%d: invalid %s: %s", document->path,
                           problem.line, is_json ? "JSON" : "TOML", problem.text);
    if (!json_is_object(document->root))
        return error_false(error, ERROR_INPUT, "'%s' must hold a JSON object, not a list",
                           document->path);
    size_t next = 0;
    index_keys(document, document->root, lines, &next);
    return true;
}

static void release_line(gpointer line)
{
    json_decref(line);
}

ConfigFile *document_read(const char *path, GError **error)
{
    g_autofree char *text = read_text(path, error);
    if (!text)
        return NULL;
    g_autoptr(ConfigFile) document = g_new0(ConfigFile, 1);
    document->path = intern(path);
    document->key_lines = g_hash_table_new_full(NULL, NULL, NULL, release_line);
    return parse(document, text, error) ? g_steal_pointer(&document) : NULL;
}

void document_free(ConfigFile *document)
{
    g_hash_table_unref(document->key_lines);
    json_decref(document->root);
    g_free(document);
}

const char *document_place(const ConfigFile *document, json_t *object, const char *key)
{
    const json_t *line = g_hash_table_lookup(document->key_lines, json_object_iter_at(object, key));
    if (!line)
        return document->path;
    g_autofree char *place = g_strdup_printf("%s:%lld", document->path, json_integer_value(line));
    return intern(place);
}

void document_set_wrong_type(const ConfigFile *document, json_t *object, const char *key,
                             const char *expected, GError **error)
{
    const json_t *value = json_object_get(object, key);
    if (!value) {
        error_set(error, ERROR_INPUT, "%s: the key '%s' is missing; it must be %s", document->path,
                  key, expected);
        return;
    }
    char *spelling = json_dumps(value, JSON_ENCODE_ANY);
    g_autofree char *shown = text_clip(spelling ? spelling : "that", 60);
    free(spelling);
    error_set(error, ERROR_INPUT, "%s: '%s' must be %s, not %s",
              document_place(document, object, key), key, expected, shown);
}

void document_set_unknown_key(const ConfigFile *document, json_t *object, const char *key,
                              const char *const *known, GError **error)
{
    text_set_unknown(error, "key", key, known);
    g_prefix_error(error, "%s: ", document_place(document, object, key));
}

const char *scalar_text(const json_t *value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value))
        return intern(json_string_value(value));
    if (json_is_boolean(value))
        return intern(json_is_true(value) ? "true" : "false");
    if (json_is_real(value))
        return intern(g_ascii_formatd(number, sizeof number, "%.15g", json_real_value(value)));
    if (!json_is_integer(value))
        return NULL;
    g_snprintf(number, sizeof number, "%lld", json_integer_value(value));
    return intern(number);
}
