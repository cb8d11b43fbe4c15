#include "runner/config/variables.h"

#include "store/base/secrets.h"

#include <string.h>
#include <unistd.h>

#define ENV_OPTION "--env"
#define RESTARTED "DDLB_RUN_RESTARTED"
#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

/* Linux passes no longer variable to a program, and by default only 2 MiB in all. */
#define MAX_VARIABLE_BYTES ((size_t)128 << 10)
#define MAX_VARIABLES_BYTES ((size_t)1 << 20)

/* What a value expands to. A check needs only its length. */
typedef struct {
    GString *text; /* or NULL */
    size_t length;
    GHashTable *lengths; /* of the variables that a check has passed, by name; or NULL */
    Notes *notes;        /* or NULL */
} Expansion;

static size_t name_length(const char *text)
{
    return g_ascii_isdigit(*text) ? 0 : strspn(text, NAME_CHARACTERS);
}

bool variables_parse(const char *const *assignments, GArray *variables, GError **error)
{
    for (const char *const *text = assignments; *text; text++) {
        size_t length = name_length(*text);
        if (length == 0 || (*text)[length] != '=')
            return error_false(error, ERROR_INPUT, ENV_OPTION ": '%s' is not NAME=VALUE", *text);
        g_autofree char *name = g_strndup(*text, length);
        settings_put_text(variables, name, ENV_OPTION, *text + length + 1);
    }
    return true;
}

static void append(Expansion *expansion, const char *text, size_t length)
{
    expansion->length += length;
    if (expansion->text && expansion->length < MAX_VARIABLE_BYTES)
        g_string_append_len(expansion->text, text, (gssize)length);
}

static void append_variable(Expansion *expansion, const char *origin, const char *name)
{
    gpointer length = NULL;
    if (expansion->lengths && g_hash_table_lookup_extended(expansion->lengths, name, NULL, &length))
        expansion->length += GPOINTER_TO_SIZE(length);
    else if (g_getenv(name))
        append(expansion, g_getenv(name), strlen(g_getenv(name)));
    else if (expansion->notes)
        notes_add(expansion->notes, "warning: %s: $%s is not set, so it expands to nothing", origin,
                  name);
}

/* As a shell would between double quotes, which is where CloudAI puts the value. */
static bool expand(const Setting *variable, const char *value, Expansion *expansion, GError **error)
{
    bool is_literal = strcmp(variable->origin, ENV_OPTION) == 0;
    for (const char *at = value; *at; at++) {
        bool is_escape = !is_literal && *at == '\\' && at[1] && strchr("$`\"\\", at[1]);
        if (is_literal || is_escape || (*at != '`' && (*at != '$' || at[1] == '\0'))) {
            at += is_escape;
            append(expansion, at, 1);
            continue;
        }
        size_t braces = at[1] == '{';
        size_t length = name_length(at + 1 + braces);
        if (*at == '`' || length == 0 || (braces && at[2 + length] != '}'))
            return error_false(
                error, ERROR_INPUT,
                "%s: only $NAME and ${NAME} are expanded, so '%s' needs a shell; set "
                "this variable in the job's script, or with " ENV_OPTION,
                variable->origin, secret_is_named(variable->name) ? SECRET_HIDDEN : at);
        g_autofree char *name = g_strndup(at + 1 + braces, length);
        append_variable(expansion, variable->origin, name);
        at += length + 2 * braces;
    }
    return expansion->length + strlen(variable->name) + 1 < MAX_VARIABLE_BYTES ||
           error_false(error, ERROR_INPUT,
                       "%s expands to more than %zu KiB, the limit for a variable",
                       variable->origin, MAX_VARIABLE_BYTES >> 10);
}

bool variables_check(const GArray *variables, GError **error)
{
    g_autoptr(GHashTable) lengths = g_hash_table_new(g_str_hash, g_str_equal);
    size_t total = 0;
    for (guint i = 0; i < variables->len; i++) {
        const Setting *variable = &g_array_index(variables, Setting, i);
        if (!*variable->name || variable->name[name_length(variable->name)] != '\0')
            return error_false(error, ERROR_INPUT, "%s is not a name that a variable can have",
                               variable->origin);
        size_t longest = 0;
        for (guint j = 0; j < variable->values->len; j++) {
            Expansion expansion = {.lengths = lengths};
            if (!expand(variable, setting_value(variable, j), &expansion, error))
                return false;
            longest = MAX(longest, expansion.length);
        }
        g_hash_table_insert(lengths, (gpointer)variable->name, GSIZE_TO_POINTER(longest));
        total += longest;
        if (total > MAX_VARIABLES_BYTES)
            return error_false(error, ERROR_INPUT,
                               "%s brings the variables to more than %zu MiB, their limit",
                               variable->origin, MAX_VARIABLES_BYTES >> 20);
    }
    return true;
}

/* Returns only on failure. The kernel's record is used because a wrapper such as ld.so may have
 * come before the program's own arguments. */
static bool restart_program(GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    g_autofree char *line = NULL;
    size_t size;
    if (!program || !g_file_get_contents("/proc/self/cmdline", &line, &size, error))
        return false;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (size_t at = 0; at < size; at += strlen(line + at) + 1)
        g_ptr_array_add(words, line + at);
    g_ptr_array_add(words, NULL);
    g_setenv(RESTARTED, "1", TRUE);
    execv(program, (char **)words->pdata);
    return error_errno(error, "restart with the configuration's variables", program);
}

bool variables_apply(const GArray *variables, bool restart, Notes *notes, GError **error)
{
    bool restarted = g_getenv(RESTARTED) != NULL;
    g_unsetenv(RESTARTED);
    for (guint i = 0; i < variables->len; i++) {
        const Setting *variable = &g_array_index(variables, Setting, i);
        g_autoptr(GString) value = g_string_new(NULL);
        if (!expand(variable, setting_value(variable, 0), &(Expansion){value, .notes = notes},
                    error))
            return false;
        /* A second pass would extend a value such as "/opt/lib:$LD_LIBRARY_PATH" twice. */
        if (!restarted && !g_setenv(variable->name, value->str, TRUE))
            return error_errno(error, "set the variable", variable->name);
    }
    return restarted || !restart || variables->len == 0 || restart_program(error);
}
