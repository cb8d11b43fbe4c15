/* Sizes, durations and dates, read and written one way everywhere. The caller frees each text. */
#pragma once

#include "store/base/error.h"

#include <stdint.h>

/* A whole number that is unknown or does not apply. For a real number that is NAN. */
#define NO_VALUE ((int64_t)(-1))

/* A whole number from zero up, with an optional K, M or G (or KiB, MB, ...): powers of 1024. */
bool size_parse(const char *text, int64_t *size, GError **error);

/* "8 MiB"; "1000 B"; "32.0 MiB" when it is not exact. */
char *bytes_format(int64_t bytes);

/* Three or more significant digits: "8.12 µs", "1.48 ms", "12.0 s"; "-" for NAN. */
char *duration_format(double microseconds);

/* Instants are microseconds since 1970 UTC. Takes ISO 8601, or a bare date; no zone means UTC. */
bool instant_parse(const char *text, int64_t *instant, GError **error);

/* ISO 8601 in UTC, which instant_parse reads back exactly; NULL for NO_VALUE. */
char *instant_format(int64_t instant);

/* In UTC, by a format of g_date_time_format; "undated" for NO_VALUE. */
char *date_format(int64_t instant, const char *format);
#define DATE_ONLY "%Y-%m-%d"
#define DATE_AND_TIME "%Y-%m-%d %H:%M"

/* "+12.3%" or "-4.0%", and "2.41x" from twice the time up; "-" for NAN. */
char *ratio_format(double ratio);

/* The units that the numbers of one table share. Start from zeroes, and note every number before
 * any is written. */
typedef struct {
    double least_us, most_us;
    double greatest_ratio;
} Units;

void units_note_duration(Units *units, double microseconds);
void units_note_ratio(Units *units, double ratio);
char *units_duration(const Units *units, double microseconds);
char *units_ratio(const Units *units, double ratio);

/* "+8.1% to +14.0%"; NULL if an end is NAN. */
char *units_interval(const Units *units, double low, double high);

/* "3%", "12%" or "2.5%", for the fraction 0.03, 0.123 or 0.025. */
char *percent_format(double fraction);

/* "1 case", "12 cases", "3 launches". */
char *count_format(size_t count, const char *noun);

/* "45 s", "3 min 20 s" or "2 h 05 min". */
char *span_format(double seconds);

/* Reads "90s", "30m", "1.5h" or "2d". */
bool span_parse(const char *text, double *seconds, GError **error);
