#pragma once

#include "report/pages/parts/report.h"
#include "store/commands/inquiry_options.h"

extern const CommandSpec report_command;

/* Reads and analyses the inputs. The Report points into the options. */
Report *report_new(const Options *options, GError **error);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Fails only if raw times cannot be read. */
bool report_draw(const Report *report, Canvas *canvas, GError **error);

/* Draws the report as a PDF, which appears whole or not at all. */
bool report_write(const Report *report, const char *path, GError **error);
