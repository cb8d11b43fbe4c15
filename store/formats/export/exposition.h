/* Gauges in Prometheus' text format, as node_exporter's textfile collector reads it. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct {
    const char *name; /* after "ddlb_" */
    const char *help;
} Gauge;

typedef struct Exposition Exposition;

Exposition *exposition_new(void);

/* `labels` are names and values in turn, ended by NULL; an empty value is left out. Adding a series
 * again replaces it, and a value that is not finite removes it. */
void exposition_add(Exposition *exposition, const Gauge *gauge, const char *const *labels,
                    double value);

/* Frees it. */
void exposition_write(Exposition *exposition, FILE *stream);
