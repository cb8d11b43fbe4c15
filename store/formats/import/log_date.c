#include "store/formats/import/log_date.h"

#include "store/base/text.h"

#include <string.h>
#include <time.h>

#define PREFIX "^(?:\\W|\\d+: )*+"
#define LABEL "((?:job )?(?:start(?:ed|ing)?(?: time| date| at| on)?|date) ?[:=]? ?)?"

/* Reads the first of the formats that fits, and moves past it. */
static bool take(const char **text, const char *const *formats, struct tm *date)
{
    for (; *formats; formats++) {
        struct tm more = *date;
        const char *rest = strptime(*text, *formats, &more);
        if (rest) {
            *date = more;
            *text = rest;
            return true;
        }
    }
    return false;
}

static int64_t instant_at(const char *text, bool is_labelled)
{
    struct tm date = {0};
    if (is_labelled && strspn(text, G_CSET_DIGITS) == 10 && !g_ascii_isalpha(text[10]))
        return g_ascii_strtoll(text, NULL, 10) * G_USEC_PER_SEC;
    if (!take(&text, NAMES("%FT", "%F", "%a, %d %b %Y", "%a %d %b %Y", "%a, %b %d", "%a %b %d"),
              &date) ||
        !(take(&text, NAMES(" %r", " %T"), &date) || (is_labelled && !*text)))
        return NO_VALUE;
    if (*text == '.' || *text == ',')
        text += 1 + strspn(text + 1, G_CSET_DIGITS);
    if (date.tm_year == 0)
        take(&text, NAMES(" %z %Y", " %Y", " %Z %Y"), &date);
    else
        take(&text, NAMES(" %z"), &date);

    g_autoptr(GDateTime) local =
        g_date_time_new_utc(date.tm_year + 1900, date.tm_mon + 1, date.tm_mday, date.tm_hour,
                            date.tm_min, MIN(date.tm_sec, 59));
    int64_t seconds = local ? g_date_time_to_unix(local) - date.tm_gmtoff : -1;
    return seconds >= 0 && date.tm_year + 1900 < 9999 ? seconds * G_USEC_PER_SEC : NO_VALUE;
}

static bool has_clock(const char *text)
{
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':'))
        if (g_ascii_isdigit(colon[1]) && g_ascii_isdigit(colon[2]) && colon[3] == ':')
            return true;
    return false;
}

int64_t log_date_of(const char *text, bool anywhere)
{
    if (!has_clock(text) && !strcasestr(text, "start") && !strcasestr(text, "date"))
        return NO_VALUE;
    static GRegex *lead;
    if (!lead)
        lead = g_regex_new(PREFIX LABEL, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (!g_regex_match(lead, text, 0, &match) || !g_match_info_fetch_pos(match, 0, NULL, &end))
        return NO_VALUE;
    int64_t instant = instant_at(text + end, g_match_info_get_match_count(match) > 1);
    for (const char *at = text; anywhere && instant == NO_VALUE && *at; at++)
        if (strnlen(at, 5) == 5 && at[4] == '-' && g_ascii_isdigit(*at))
            instant = instant_at(at, false);
    return instant;
}
