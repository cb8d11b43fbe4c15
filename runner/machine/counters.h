/* Counts of errors that hardware has corrected or suffered, from the files under `root`. */
#pragma once

#include <glib.h>

/* Maps a name, such as "mlx5_0:1 symbol_error", to its count as a pointer-sized number. */
GHashTable *counters_new(void);

void counters_read_adapters(GHashTable *counters, const char *root);

/* `folder` is that of a PCI device in /sys. */
void counters_read_pci(GHashTable *counters, const char *name, const char *folder);

void counters_put(GHashTable *counters, const char *name, const char *counter, guint64 count);

/* A line such as "mlx5_0:1 symbol_error +12" for each that rose. */
char *counters_describe_rise(GHashTable *before, GHashTable *after);
