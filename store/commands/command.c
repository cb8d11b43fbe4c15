#include "store/commands/command.h"

#include "store/base/program.h"

#include <inttypes.h>
#include <unistd.h>

const OptionSpec where_options[] = {
    {"where", 0, "KEY=VALUE",
     .help = "Only what matches. KEY is a part of the case key, cluster, run, a label or a fact; "
             "may be "
             "repeated"},
    {0},
};

const char *const *command_inputs(const Options *options, GError **error)
{
    const char *const *paths = options_arguments(options);
    if (paths[0])
        return paths;
    error_set(error, ERROR_INPUT, "name an INPUT: a file, a folder, or - for standard input");
    return NULL;
}

const char *command_store_path(const Options *options, GError **error)
{
    const char *const *paths = options_arguments(options);
    if (!paths[0] || paths[1])
        error_set(error, ERROR_INPUT, "name exactly one store");
    else if (access(paths[0], R_OK) != 0)
        error_set_errno(error, "read", paths[0]);
    else
        return paths[0];
    return NULL;
}

void command_print_warnings(const Dataset *dataset)
{
    g_autoptr(GPtrArray) warnings = warnings_fold(dataset->warnings);
    for (guint i = 0; i < warnings->len; i++)
        program_warn("%s", (const char *)warnings->pdata[i]);
}

Extract *command_extract(const Options *options, Dataset **dataset, GError **error)
{
    InputHints hints;
    const char *const *paths = command_inputs(options, error);
    if (!paths || !input_hints_parse(options, &hints, error))
        return NULL;
    g_autoptr(Filter) filter = filter_parse(options_values(options, "where"), error);
    *dataset = filter ? input_read(paths, &(InputPlan){.hints = hints}, error) : NULL;
    if (!*dataset)
        return NULL;
    command_print_warnings(*dataset);
    Extract *extract = extract_new(*dataset, filter, error);
    if (extract && extract->count == 0 && (*dataset)->runs->len > 0)
        program_warn("nothing matches all of the --where conditions");
    return extract;
}

char *command_describe(const Dataset *dataset)
{
    int64_t measurements = 0;
    for (Cursor at = {0}; dataset_next(dataset, &at);)
        measurements++;
    return g_strdup_printf("%u run%s, %" PRId64 " measurement%s", dataset->runs->len,
                           text_plural(dataset->runs->len), measurements,
                           text_plural(measurements));
}

void command_report(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(line);
    fprintf(stream, "%s\n", printable);
}
