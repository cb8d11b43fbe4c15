#include "store/commands/experiment/arms.h"

#include "store/analysis/ranking.h"
#include "store/base/secrets.h"
#include "store/workload/known_facts.h"

static void arm_free(gpointer data)
{
    Arm *arm = data;
    g_strfreev(arm->command);
    g_array_unref(arm->variables);
    g_free(arm);
}

static Arm *arms_add(GPtrArray *arms, const char *name, const char *const *command)
{
    Arm *arm = g_new(Arm, 1);
    *arm = (Arm){intern(name), .command = g_strdupv((char **)command),
                 .variables = g_array_new(FALSE, FALSE, sizeof(ArmVariable))};
    g_ptr_array_add(arms, arm);
    return arm;
}

static bool split(const char *option, const char *text, ArmVariable *assignment, GError **error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return error_false(error, ERROR_INPUT, "--%s needs a NAME and '=', not '%s'", option, text);
    g_autofree char *name = g_strndup(text, (size_t)(equals - text));
    *assignment = (ArmVariable){intern(name), equals[1] ? intern(equals + 1) : NULL};
    return true;
}

static bool add_commands(const Options *options, GPtrArray *arms, GError **error)
{
    const char *const *command = options_arguments(options);
    if (command[0] && options_given(options, "side"))
        return error_false(error, ERROR_INPUT,
                           "'%s' belongs to no side; quote each --side's whole command",
                           command[0]);
    if (command[0])
        arms_add(arms, "", command);
    for (const char *const *text = options_values(options, "side"); *text; text++) {
        ArmVariable side;
        if (!split("side", *text, &side, error))
            return false;
        if (!side.value)
            return error_false(error, ERROR_INPUT, "--side '%s' has no command", side.name);
        arms_add(arms, side.name, NAMES("/bin/sh", "-c", side.value));
    }
    return arms->len ||
           error_false(error, ERROR_INPUT, "give a command after --, or a --side for each side");
}

static bool parse_variables(const Options *options, GArray *all, GError **error)
{
    secrets_learn((char *const *)options_values(options, "vary"));
    for (const char *const *text = options_values(options, "vary"); *text; text++) {
        ArmVariable variable;
        if (!split("vary", *text, &variable, error))
            return false;
        if (!g_regex_match_simple("^[A-Za-z_]\\w*\\z", variable.name, G_REGEX_RAW, 0) ||
            g_strv_contains(NAMES(OUTPUT_VARIABLE, VARIED_VARIABLE), variable.name))
            return error_false(error, ERROR_INPUT, "--vary cannot set a variable named '%s'",
                               variable.name);
        if (variable.value && (!g_utf8_validate(variable.value, -1, NULL) ||
                               g_utf8_strlen(variable.value, -1) > MAX_TEXT_LENGTH))
            return error_false(error, ERROR_INPUT,
                               "--vary %s needs UTF-8 text of at most %d characters", variable.name,
                               MAX_TEXT_LENGTH);
        g_array_append_val(all, variable);
    }
    return true;
}

/* Of the value with that number among its variable's. */
static char *value_name(const ArmVariable *variable, guint number, bool is_only)
{
    if (variable->value &&
        (secret_is_named(variable->name) || secrets_hide(variable->value) != variable->value))
        return g_strdup_printf("%s %u", variable->name, number + 1);
    const char *value = variable->value ? variable->value : NOT_SET;
    return is_only ? g_strdup(value) : g_strconcat(variable->name, "=", value, NULL);
}

/* Replaces each Arm by one for each of the values. */
static void multiply(GPtrArray *arms, const GPtrArray *values, bool is_only)
{
    guint count = arms->len;
    for (guint i = 0; i < count * values->len; i++) {
        const Arm *plain = arms->pdata[i / values->len];
        const ArmVariable *variable = values->pdata[i % values->len];
        g_autofree char *part = value_name(variable, i % values->len, is_only);
        g_autofree char *name = g_strconcat(plain->name, *plain->name ? " " : "", part, NULL);
        Arm *arm = arms_add(arms, values->len > 1 ? name : plain->name,
                            (const char *const *)plain->command);
        g_array_append_vals(arm->variables, plain->variables->data, plain->variables->len);
        g_array_append_vals(arm->variables, variable, 1);
    }
    g_ptr_array_remove_range(arms, 0, count);
}

static bool add_variables(const GArray *all, GPtrArray *arms, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->len; i++)
        if (!g_hash_table_add(seen, (gpointer)g_array_index(all, ArmVariable, i).name))
            g_hash_table_add(varying, (gpointer)g_array_index(all, ArmVariable, i).name);
    for (guint i = 0; i < all->len; i++) {
        const char *name = g_array_index(all, ArmVariable, i).name;
        if (!g_hash_table_remove(seen, name))
            continue;
        g_autoptr(GPtrArray) values = g_ptr_array_new();
        for (guint j = i; j < all->len; j++)
            if (g_array_index(all, ArmVariable, j).name == name)
                g_ptr_array_add(values, &g_array_index(all, ArmVariable, j));
        if ((size_t)arms->len * values->len > MAX_RANKED_VALUES)
            return error_false(error, ERROR_INPUT, "that makes more than %d sides; vary less",
                               MAX_RANKED_VALUES);
        multiply(arms, values, g_hash_table_size(varying) == 1);
    }
    return true;
}

/* The best of some settings of a library may be slower than none, so a ranking has that side too.
 */
static void add_default(GPtrArray *arms, const char *const *command)
{
    const GArray *first = ((const Arm *)arms->pdata[0])->variables;
    g_autoptr(GArray) variables = g_array_copy((GArray *)first);
    for (guint v = 0; v < first->len; v++) {
        ArmVariable *variable = &g_array_index(variables, ArmVariable, v);
        bool varies = false;
        for (guint i = 1; i < arms->len; i++)
            varies |=
                g_array_index(((const Arm *)arms->pdata[i])->variables, ArmVariable, v).value !=
                variable->value;
        if (varies && !setting_is_stored(variable->name))
            return;
        variable->value = varies ? NULL : variable->value;
    }
    for (guint i = 0; i < arms->len; i++)
        if (memcmp(((const Arm *)arms->pdata[i])->variables->data, variables->data,
                   variables->len * sizeof(ArmVariable)) == 0)
            return;
    g_array_append_vals(arms_add(arms, NOT_SET, command)->variables, variables->data,
                        variables->len);
}

static void define(Arm *arm)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < arm->variables->len; i++) {
        const ArmVariable *variable = &g_array_index(arm->variables, ArmVariable, i);
        g_autofree char *word = g_strconcat(variable->name, "=", variable->value, NULL);
        text_append_shell_word(text, word);
    }
    for (char **word = arm->command; *word; word++)
        text_append_shell_word(text, *word);
    for (char **word = arm->command; *word; word++)
        secrets_learn_from(*word);
    secrets_learn_from(text->str);
    arm->as_typed = intern(text->str + 1);
}

GPtrArray *arms_parse(const Options *options, GError **error)
{
    g_autoptr(GPtrArray) arms = g_ptr_array_new_with_free_func(arm_free);
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(ArmVariable));
    if (!add_commands(options, arms, error) || !parse_variables(options, variables, error) ||
        !add_variables(variables, arms, error))
        return NULL;
    if (options_given(options, "best") && variables->len && *options_arguments(options) &&
        arms->len < MAX_RANKED_VALUES)
        add_default(arms, options_arguments(options));
    if (arms->len < 2 || arms->len > MAX_RANKED_VALUES) {
        error_set(error, ERROR_INPUT,
                  "an experiment has 2 to %d sides, not %u; give --vary or --side once for each, "
                  "as Bash does for --vary=NAME={A,B}",
                  MAX_RANKED_VALUES, arms->len);
        return NULL;
    }
    for (guint i = 0; i < arms->len; i++)
        define(arms->pdata[i]);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < arms->len; i++) {
        Arm *arm = arms->pdata[i];
        arm->definition = secrets_hide(text_intern(arm->as_typed));
        if (!name_parse("a side's name", arm->name, error))
            return NULL;
        if (secrets_hide(arm->name) != arm->name) {
            error_set(error, ERROR_INPUT, "the name of side %u looks like a secret; rename it",
                      i + 1);
            return NULL;
        }
        if (!g_hash_table_add(names, (gpointer)arm->name)) {
            error_set(error, ERROR_INPUT, "the side '%s' is given twice", arm->name);
            return NULL;
        }
    }
    return g_steal_pointer(&arms);
}

void arms_balance(GPtrArray *arms, guint cycle)
{
    g_autoptr(GPtrArray) plain = g_ptr_array_copy(arms, NULL, NULL);
    for (guint i = 0; i < arms->len; i++)
        arms->pdata[cycle % 2 ? arms->len - 1 - i : i] = plain->pdata[(i + cycle / 2) % arms->len];
}
