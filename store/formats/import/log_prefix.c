#include "store/formats/import/log_prefix.h"

#include "store/base/text.h"

#define CLOCK "\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d+)?"
#define ZONE "(?:Z| ?[+-]\\d\\d(?::?\\d\\d)?| UTC)?"
#define ISO_STAMP "\\d{4}[-/]\\d\\d[-/]\\d\\d[T ]" CLOCK ZONE
#define STAMP "(?:" ISO_STAMP "|" CLOCK ")"

// clang-format off
#define PREFIXES                                                                                   \
    "(?:[^\\t\\n]+\\t[^\\t\\n]+\\t(?:\xEF\xBB\xBF)?)?" ISO_STAMP /* kubectl, GitHub Actions */     \
        "(?: std(?:out|err) [FP]| \\d\\d[OE]\\+?)?(?![^ \\t\\n])" /* containerd, GitLab */         \
    "|\\[" STAMP "\\]|" CLOCK "(?= )"                            /* Jenkins, TeamCity */           \
    "|[A-Z][a-z]{2} [ \\d]\\d " CLOCK "(?: \\S+ \\S+\\[\\d+\\]:)?(?= (?!\\d{4}$)|$)" /* ts, syslog */ \
    "|\\[pod/[^\\]\\s]+\\]"                                      /* kubectl --prefix */            \
    "|[a-z][\\w.-]*[-_]\\d+ +\\|(?= |$)"                         /* docker compose */              \
    "|#\\d+ \\d+\\.\\d+(?= |$)"                                  /* docker build */
// clang-format on

static size_t length_of(GRegex **regex, const char *pattern, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    return g_regex_match(regex_once(regex, pattern), line, 0, &match) &&
                   g_match_info_fetch_pos(match, 0, NULL, &end)
               ? (size_t)end
               : 0;
}

/* Most lines are rows of figures, which no pattern needs to see. */
static bool may_have_prefix(const char *line)
{
    return *line && *line != ' ' && (*line != '#' || g_ascii_isdigit(line[1]));
}

size_t log_prefix_length(const char *line, bool follows)
{
    static GRegex *prefixes;
    size_t length =
        may_have_prefix(line) ? length_of(&prefixes, "^(?:(?:" PREFIXES ") ?){1,3}", line) : 0;
    return follows || line[length] ? length : 0;
}

size_t log_label_length(const char *line, bool numeric)
{
    static GRegex *tag;
    static GRegex *number;
    if (strstr(line, "<std"))
        return length_of(&tag, "^[^<\\[]{0,30}(?:\\[[\\w.@,:-]+\\] ?){1,2}<std(?:out|err|diag)>: ?",
                         line);
    return numeric ? length_of(&number, "^ *\\d+:(?: |$)", line) : 0;
}

bool log_has_numeric_labels(const char *head)
{
    g_auto(GStrv) lines = g_strsplit(head, "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **line = lines; *line; line++) {
        char *rest = *line + log_prefix_length(*line, false);
        size_t length = log_label_length(rest, true);
        bool is_number = length && !strchr(rest, '<');
        rest[length] = '\0';
        if (is_number && !g_hash_table_add(seen, g_strstrip(rest)))
            return true;
    }
    return false;
}
