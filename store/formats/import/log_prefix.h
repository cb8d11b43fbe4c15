/* What CI systems, container tools and launchers put before every line of a log. It is taken off
 * once, before any reader sees the line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Of the timestamps and the names of pods, services and build steps that begin the line. A
 * timestamp alone is the log's own text, unless the line `follows` one that had a prefix. */
size_t log_prefix_length(const char *line, bool follows);

/* Of the launcher's label, as in "[1,0]<stdout>:" or, if `numeric`, " 3: ". It says who wrote. */
size_t log_label_length(const char *line, bool numeric);

/* Whether numbers at the start of lines are srun's labels, and not line numbers. */
bool log_has_numeric_labels(const char *head);
