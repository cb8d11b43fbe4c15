/* What a log says around its tables, for every LogFormat: launchers' command lines, echoed
 * variables, and Flux's jobspec and event log. Texts are interned, and what is unknown is NO_VALUE.
 */
#pragma once

#include "store/formats/import/log_line.h"

#define MAX_LOGGED_HOSTS 65536

/* One start of a benchmark program. */
typedef struct {
    int64_t line;
    const char *program; /* without its folder */
    int64_t processes;
    int64_t nodes;
    GPtrArray *arguments; /* after the program */
    GPtrArray *variables; /* "NAME=VALUE", for this command alone */
    GPtrArray *hosts;     /* that it names, in order */
    bool was_traced;      /* a shell printed it as it ran, so it is no mere listing */
    bool follows_output;  /* as a jobspec that was appended does */
} LoggedCommand;

typedef struct LogContext LogContext;

LogContext *log_context_new(void);
void log_context_free(LogContext *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogContext, log_context_free)

/* What one of Flux's events says of the job before it. */
typedef struct {
    int64_t started;
    const char *failure;
} JobEvent;

JobEvent log_context_read(LogContext *context, const LogLine *line);

/* Where a test is in its log. Its program's name starts or ends with `mark`. */
typedef struct {
    const char *mark;
    const char *primitive;        /* if the test says */
    int64_t previous, line, next; /* the lines at which it and its neighbours begin */
} TestPlace;

/* The command that started the test; NULL if none did, or it could be any of several. */
const LoggedCommand *log_context_command(const LogContext *context, TestPlace place);

/* The log's only command; NULL if it has none, or several. */
const LoggedCommand *log_context_only_command(const LogContext *context);

/* "NAME=VALUE" for each setting that is exported by now. The array is shared, and never changes. */
GPtrArray *log_context_variables(LogContext *context);

/* The value of an option such as -R or --local_register, or NULL. */
const char *command_option(const GPtrArray *arguments, char letter, const char *name);

/* The primitive that a program's or a file's name holds, or NULL. */
const char *primitive_in_name(const char *name);
