#include "report/report.h"
#include "store/base/program.h"

static bool make_report(const Options *options, GError **error)
{
    const char *output = options_value(options, "output");
    if (!output)
        return error_false(error, ERROR_INPUT, "no output; name the PDF with -o FILE.pdf");
    g_autoptr(Report) report = report_new(options, error);
    if (!report)
        return false;
    return sources_check_output(report->sources, output, options_given(options, "force"), error) &&
           report_write(report, output, error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    program_start(report_command.name);
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(&report_command, argv, &error);
    if (!options)
        return program_refuse(error);
    if (options_reply(options))
        fputs(options_reply(options), stdout);
    else if (!make_report(options, &error))
        return program_refuse(error);
    return program_finish(EXIT_SUCCESS);
}
