#include "store/formats/import/log_context.h"

#include "store/base/intern.h"
#include "store/base/text.h"
#include "store/base/units.h"
#include "store/formats/import/launch_line.h"
#include "store/workload/known_facts.h"
#include "store/workload/primitives.h"

#include <string.h>

#define MAX_COMMANDS 200000
#define MAX_VARIABLES 256
#define MOST_COMMANDS_SEARCHED 256

struct LogContext {
    GPtrArray *commands;
    GPtrArray *exported; /* replaced, never changed, once a test has it */
    bool is_lent;
    GPtrArray *assigned; /* traced just now, as Bash does before the command that they go with */
    bool after_marker;
};

static void command_free(gpointer data)
{
    LoggedCommand *command = data;
    g_ptr_array_unref(command->arguments);
    g_ptr_array_unref(command->variables);
    g_ptr_array_unref(command->hosts);
    g_free(command);
}

LogContext *log_context_new(void)
{
    LogContext *context = g_new(LogContext, 1);
    *context = (LogContext){g_ptr_array_new_with_free_func(command_free), g_ptr_array_new(),
                            .assigned = g_ptr_array_new()};
    return context;
}

void log_context_free(LogContext *context)
{
    g_ptr_array_unref(context->commands);
    g_ptr_array_unref(context->exported);
    g_ptr_array_unref(context->assigned);
    g_free(context);
}

GPtrArray *log_context_variables(LogContext *context)
{
    context->is_lent = true;
    return g_ptr_array_ref(context->exported);
}

/* With no value, it is unset. */
static void export(LogContext *context, const char *assignment)
{
    g_autofree char *name = g_strndup(assignment, strcspn(assignment, "="));
    if (!setting_is_stored(name))
        return;
    if (context->is_lent) {
        g_autoptr(GPtrArray) lent = context->exported;
        context->exported = g_ptr_array_copy(lent, NULL, NULL);
        context->is_lent = false;
    }
    for (guint i = context->exported->len; i-- > 0;)
        if (strncmp(context->exported->pdata[i], name, strlen(name)) == 0 &&
            ((const char *)context->exported->pdata[i])[strlen(name)] == '=')
            g_ptr_array_remove_index(context->exported, i);
    if (context->exported->len < MAX_VARIABLES)
        setting_add(context->exported, assignment);
}

static void read_assignments(LogContext *context, char **words, bool was_traced)
{
    bool exports = g_str_equal(words[0], "export") || g_str_equal(words[0], "declare");
    bool unsets = g_str_equal(words[0], "unset");
    for (char **word = words + (exports || unsets); *word && **word != '#'; word++) {
        if (unsets || (strchr(*word, '=') && (exports || (!was_traced && !words[1]))))
            export(context, *word);
        else if (was_traced && !words[1] && context->assigned->len < MAX_VARIABLES)
            setting_add(context->assigned, *word);
    }
}

static LoggedCommand *command_new(int64_t line)
{
    LoggedCommand *command = g_new(LoggedCommand, 1);
    *command = (LoggedCommand){line,
                               NULL,
                               NO_VALUE,
                               NO_VALUE,
                               g_ptr_array_new(),
                               .variables = g_ptr_array_new(),
                               .hosts = g_ptr_array_new()};
    return command;
}

static void add_command(LogContext *context, LoggedCommand *command)
{
    if (command->program && context->commands->len < MAX_COMMANDS)
        g_ptr_array_add(context->commands, command);
    else
        command_free(command);
}

static void read_shell(LogContext *context, const LogLine *line)
{
    const char *text = line->text->str;
    guint first = 0;
    while (first < 3 && (g_str_has_suffix(log_word(line, first), ":") ||
                         g_str_has_suffix(log_word(line, first), "]")))
        first++;
    const char *word = log_word(line, first);
    bool was_traced = *word && (!word[strspn(word, "+")] || g_str_has_suffix(word, "$"));
    bool may_tell = strchr(text, '=') || strstr(text, "unset ") || line_names_benchmark(text);
    g_auto(GStrv) words = NULL;
    const char *rest = log_text_from(line, first + was_traced);
    if (!may_tell || *text == '#' || strstr(text, " NCCL INFO "))
        return;
    if (!g_shell_parse_argv(rest, NULL, &words, NULL))
        words = g_strsplit(rest, " ", -1);
    if (!words[0])
        return;
    LoggedCommand *command = command_new(line->number);
    launch_line_read(words, command);
    command->was_traced = was_traced;
    if (command->program)
        g_ptr_array_extend(command->variables, context->assigned, NULL, NULL);
    if (command->program || words[1])
        g_ptr_array_set_size(context->assigned, 0);
    if (!command->program)
        read_assignments(context, words, was_traced);
    add_command(context, command);
}

static JobEvent read_flux(LogContext *context, const LogLine *line, bool after_marker)
{
    JobEvent event = {NO_VALUE, NULL};
    json_t *object = json_loads(line->text->str, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *details = json_object_get(object, "context");
    const char *name = json_string_value(json_object_get(object, "name"));
    double seconds = json_number_value(json_object_get(object, "timestamp"));
    if (json_object_get(object, "resources")) {
        LoggedCommand *command = command_new(line->number);
        jobspec_read(object, command);
        command->follows_output = after_marker;
        add_command(context, command);
    } else if (name && g_strv_contains(NAMES("init", "start"), name) && seconds > 0 &&
               seconds < 1e11) {
        event.started = (int64_t)seconds * G_USEC_PER_SEC;
    } else if (name && g_strv_contains(NAMES("exception", "complete", "finish"), name)) {
        bool is_fatal = *name == 'e' ? json_integer_value(json_object_get(details, "severity")) == 0
                                     : json_integer_value(json_object_get(details, "status")) != 0;
        event.failure = is_fatal ? text_intern(line->text->str) : NULL;
    }
    json_decref(object);
    return event;
}

JobEvent log_context_read(LogContext *context, const LogLine *line)
{
    const char *text = line->text->str;
    bool after_marker = context->after_marker;
    context->after_marker = strstr(text, "START OF JOBSPEC") != NULL;
    if (*text == '{' && (strstr(text, "\"resources\"") || strstr(text, "\"timestamp\"")))
        return read_flux(context, line, after_marker);
    if (strstr(text, "job.exception") && strstr(text, "severity=0"))
        return (JobEvent){NO_VALUE, text_intern(text)};
    read_shell(context, line);
    return (JobEvent){NO_VALUE, NULL};
}

const char *primitive_in_name(const char *name)
{
    static GRegex *known;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autoptr(GMatchInfo) match = NULL;
    const char *found = NULL;
    g_regex_match(regex_once(&known, "reduce[-_ ]?scatter|all[-_ ]?(reduce|gather|to[-_ ]?allv?)|"
                                     "send[-_ ]?recv|b(road)?cast|hypercube|reduce|gather|scatter"),
                  lower, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, 0);
        if (found && found != known_primitive(word))
            return NULL;
        found = known_primitive(word);
    }
    return found;
}

static bool could_start(const LoggedCommand *command, const TestPlace *place)
{
    const char *primitive = primitive_in_name(command->program);
    return strstr(command->program, place->mark) &&
           (!place->primitive || primitive == place->primitive ||
            (!primitive && (*place->mark != 'o' || g_str_equal(place->primitive, "send_recv"))));
}

static bool commands_agree(const LoggedCommand *a, const LoggedCommand *b)
{
    const GPtrArray *const lists[][2] = {
        {a->arguments, b->arguments}, {a->variables, b->variables}, {a->hosts, b->hosts}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (lists[i][0]->len != lists[i][1]->len ||
            (lists[i][0]->len && memcmp(lists[i][0]->pdata, lists[i][1]->pdata,
                                        lists[i][0]->len * sizeof(gpointer)) != 0))
            return false;
    return a->program == b->program && a->processes == b->processes && a->nodes == b->nodes;
}

static guint first_after(const GPtrArray *commands, int64_t line)
{
    guint low = 0;
    for (guint high = commands->len; low < high;) {
        guint middle = (low + high) / 2;
        if (((const LoggedCommand *)commands->pdata[middle])->line > line)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const LoggedCommand *log_context_command(const LogContext *context, TestPlace place)
{
    const GPtrArray *commands = context->commands;
    guint after = first_after(commands, place.line);
    for (guint i = after; i < MIN(commands->len, after + MOST_COMMANDS_SEARCHED); i++) {
        const LoggedCommand *command = commands->pdata[i];
        if (command->line < place.next && command->follows_output && could_start(command, &place))
            return command;
    }
    const LoggedCommand *found = NULL;
    for (guint i = after; i-- > after - MIN(after, MOST_COMMANDS_SEARCHED);) {
        const LoggedCommand *command = commands->pdata[i];
        bool is_earlier = command->line < place.previous;
        if (is_earlier && (command->was_traced || (found && found->line > place.previous)))
            break;
        if (command->follows_output || !could_start(command, &place))
            continue;
        if (found && !commands_agree(found, command))
            return NULL;
        found = found ? found : command;
        if (command->was_traced)
            break;
    }
    return found;
}

const LoggedCommand *log_context_only_command(const LogContext *context)
{
    return context->commands->len == 1 ? context->commands->pdata[0] : NULL;
}

const char *command_option(const GPtrArray *arguments, char letter, const char *name)
{
    const char *value = NULL;
    for (guint i = 0; arguments && i < arguments->len; i++) {
        const char *word = arguments->pdata[i];
        const char *rest = word[0] == '-' && word[1] == letter ? word + 2
                           : g_str_has_prefix(word, "--") && g_str_has_prefix(word + 2, name)
                               ? word + 2 + strlen(name)
                               : NULL;
        if (rest)
            value = *rest                    ? rest + (*rest == '=')
                    : i + 1 < arguments->len ? arguments->pdata[i + 1]
                                             : NULL;
    }
    return intern(value);
}
