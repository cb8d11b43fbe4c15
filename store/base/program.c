#include "store/base/program.h"

#include "store/base/secrets.h"
#include "store/base/text.h"

#include <signal.h>
#include <unistd.h>

void program_start(const char *name)
{
    g_set_prgname(name);
    if (signal(SIGXFSZ, SIG_IGN) == SIG_ERR)
        program_warn("a file size limit would end this program without a message");
}

const char *program_version(void)
{
    return DDLB_VERSION;
}

/* In one write, so that lines from different processes do not mix. */
static void print_diagnostic(const char *level, const char *message)
{
    g_auto(GStrv) lines = g_strsplit(secrets_hide(message), "\n", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s: %s", g_get_prgname(), level);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);
        g_string_append_printf(text, "%s\n", printable);
    }
    fputs(text->str, stderr);
}

void program_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_printable(secrets_hide(message));
    fprintf(stderr, "%s: %s\n", g_get_prgname(), line);
}

void program_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_diagnostic("warning: ", message);
}

int program_refuse(const GError *error)
{
    print_diagnostic("", error->message);
    return EXIT_BAD_INPUT;
}

int program_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    g_autoptr(GError) error = NULL;
    error_set_errno(&error, "write", "standard output");
    return program_refuse(error);
}

bool program_uses_colour(FILE *stream)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(no_colour && *no_colour);
}
