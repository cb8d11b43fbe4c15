/* Finds the rows of an nccl-tests table in lines of a log. The program prints a row in pieces (its
 * key, then four figures for each placement), so other output can land between them, stuck to the
 * word before, and the rest can come many lines later. Mail and terminals also wrap rows and
 * headers. */
#pragma once

#include "store/formats/import/log_line.h"
#include "store/formats/import/nccl_table.h"

/* All false and zero until a header is seen. */
typedef struct {
    bool has_header;
    bool has_root;
    bool counts_wrong;
    bool has_side_work; /* one more bandwidth before the check */
    bool has_spread;    /* i_min, i_max, i_p99 and i_cv% after it */
    bool launch_time;
    bool names_out_of_place;
    bool in_place_only;
    bool one_placement;
    double unit_us;

    int64_t iterations; /* from the banner, or NO_VALUE */
    bool row_is_open;   /* the last row awaits figures */
    char leftover[96];  /* figures that ended a line, as when mail wraps a row */
} NcclLayout;

/* Takes note of any of the header's three lines, and says whether this was one. */
bool nccl_layout_read(NcclLayout *layout, const LogLine *line);

/* Adds the line's rows to `rows` (NcclRow), or its figures to the last. Sets `*used` if it did. */
bool nccl_rows_read(const Import *import, NcclLayout *layout, const LogLine *line, GArray *rows,
                    bool *used, GError **error);

/* Whether the line holds a row with figures that agree with its size. */
bool nccl_line_has_row(const LogLine *line);
