#include "store/commands/inquiry_options.h"

#include "store/base/program.h"
#include "store/formats/traffic/traffic.h"
#include "store/present/explain/explain.h"

const OptionSpec inquiry_options[] = {
    OPTION_GROUP("Compare A with B"),
    {"by", 0, "KEY", .help = "Merge the INPUTs, and make a side of each value of KEY"},
    {"baseline", 0, "VALUE", .help = "The value of --by's KEY that the others are compared with"},
    {"latest", 0, "N", "Keep only the candidate's N newest runs of each case",
     WHOLE_NUMBER(1, G_MAXINT)},
    {"changed", 0, "KEY",
     .help = "Refuse unless each side has one value of KEY, and they differ; may repeat"},
    {"workload", 0, "FILE",
     .help = "Judge, or with --best rank, by a job's trace, NCCL log or CSV; may repeat"},
    OPTION_GROUP("Ask another question"),
    {"health", 0, NULL,
     .help = "Say whether each job's bandwidth is sound for its hardware, with no baseline"},
    {"network", 0, "COUNTxGBITS",
     .help = "With --health: each host's adapters and the rate of one, as in 8x400"},
    {"best", 0, "KEY", .help = "Rank the values of KEY, such as cluster, impl or a setting"},
    {"history", 0, NULL,
     .help = "Follow each case from night to night, and find steps and drift; with --outliers, "
             "follow each "
             "faulty part"},
    {"accept", 0, "FILE",
     .help = "With --history: changes that no longer fail, as 'DATE where KEY=VALUE # REASON'"},
    {"outliers", 0, "KEY", .help = "Find the faulty parts among the values of KEY, such as host"},
    {"topology", 0, "FILE",
     .help = "With --outliers or --expect: Slurm's topology.conf, or CSV of host and switch"},
    {"expect", 0, "RULE",
     .help = "Hold each host to a rule, as in 'busbw_gbs>=450 where bytes>=1G'; may repeat"},
    {"expect-from", 0, "FILE", .help = "Take rules from a file, one on each line"},
    OPTION_GROUP("Choose the results"),
    {"where", 0, "KEY=VALUE",
     .help =
         "Keep only the matching cases and runs; also KEY!=VALUE, KEY>=N, <=, > and <; may repeat"},
    {"since", 0, "DATE",
     .help = "Keep only the runs that began then or later; 30d and 2w count back from now"},
    {"until", 0, "DATE",
     .help = "Keep only the runs that began by then; a bare date includes its day"},
    {"within", 0, "KEY", .help = "Make one comparison for each value of KEY; may repeat"},
    {"ignore", 0, "KEY",
     .help = "Match cases that differ in KEY, or pool runs that do; may repeat"},
    OPTION_GROUP("Set the gate"),
    THRESHOLD_OPTION,
    {"fail-on", 0, "VERDICTS",
     .help = "What stops the gate: any verdicts, unstable, rerun or none (default: "
             "regressed,failed,missing,rerun; with --best, none)"},
    {0},
};

/* The distinct interned words of an option that may repeat and may hold commas. */
static GPtrArray *option_words(const Options *options, const char *name)
{
    GPtrArray *all = g_ptr_array_new();
    for (const char *const *value = options_values(options, name); *value; value++) {
        g_auto(GStrv) words = **value ? g_strsplit(*value, ",", -1) : g_strsplit(",", ",", -1);
        for (char **word = words; *word; word++) {
            const char *interned = intern(g_strstrip(*word));
            if (!g_ptr_array_find(all, interned, NULL))
                g_ptr_array_add(all, (gpointer)interned);
        }
    }
    return all;
}

static bool parse_gate(const Options *options, Gate *gate, GError **error)
{
    const char *names[VERDICT_COUNT + 4] = {[VERDICT_COUNT] = "unstable", "rerun", "none"};
    memcpy(names, verdict_names, VERDICT_COUNT * sizeof *names);

    g_autoptr(GPtrArray) words = option_words(options, "fail-on");
    *gate = words->len || options_given(options, "best") ? 0 : DEFAULT_GATE;
    for (guint i = 0; i < words->len; i++) {
        unsigned bit = 0;
        while (names[bit] && !g_str_equal(names[bit], words->pdata[i]))
            bit++;
        if (!names[bit])
            return error_unknown(error, "--fail-on verdict", words->pdata[i], names);
        if (1U << bit <= GATE_RERUN)
            *gate |= 1U << bit;
    }
    return true;
}

typedef struct {
    const char *option;
    Question questions;
} Bearing;

/* The first of these that is given chooses the question. */
static const Bearing askers[] = {
    {"best", QUESTION_RANKING}, {"history", QUESTION_HISTORY},   {"outliers", QUESTION_FLEET},
    {"expect", QUESTION_FLEET}, {"expect-from", QUESTION_FLEET}, {"health", QUESTION_HEALTH},
};

/* The questions that each option has a bearing on. To any other it is refused. */
static const Bearing bearings[] = {
    {"by", QUESTION_COMPARISON},
    {"baseline", QUESTION_COMPARISON},
    {"changed", QUESTION_COMPARISON},
    {"history", QUESTION_HISTORY | QUESTION_FLEET},
    {"workload", QUESTION_COMPARISON | QUESTION_RANKING},
    {"accept", QUESTION_HISTORY},
    {"health", QUESTION_HEALTH | QUESTION_FLEET},
    {"outliers", QUESTION_FLEET},
    {"expect", QUESTION_FLEET},
    {"expect-from", QUESTION_FLEET},
    {"topology", QUESTION_FLEET},
    {"latest", QUESTION_ANY & ~QUESTION_FLEET & ~QUESTION_HEALTH},
    {"threshold", QUESTION_ANY & ~QUESTION_RANKING & ~QUESTION_HEALTH},
    {"fail-on", QUESTION_ANY & ~QUESTION_SUMMARY},
};

static bool check_bearings(const Options *options, const Inquiry *inquiry, const char *asked,
                           GError **error)
{
    g_autofree char *name =
        asked ? g_strconcat("--", asked, NULL)
              : g_strdup(inquiry->question == QUESTION_SUMMARY ? "a summary of one input"
                                                               : "A against B");
    for (size_t i = 0; i < G_N_ELEMENTS(bearings); i++)
        if (options_given(options, bearings[i].option) &&
            !(bearings[i].questions & inquiry->question))
            return error_false(error, ERROR_INPUT,
                               "%s does not take --%s, since they belong to different questions",
                               name, bearings[i].option);
    const GPtrArray *ignored = inquiry->rules.ignored;
    for (guint i = 0; inquiry->question & (QUESTION_HISTORY | QUESTION_SUMMARY) && i < ignored->len;
         i++)
        if (query_is_of_case(ignored->pdata[i]))
            return error_false(error, ERROR_INPUT,
                               "%s does not take --ignore %s, since it never pools unlike cases",
                               name, (const char *)ignored->pdata[i]);
    return true;
}

static bool choose_question(const Options *options, Inquiry *inquiry, GError **error)
{
    const char *const *paths = inquiry->paths;
    const char *asked = NULL;
    inquiry->over_time = options_given(options, "history") && inquiry->outliers;
    for (size_t i = G_N_ELEMENTS(askers); i-- > 0;)
        if (options_given(options, askers[i].option)) {
            asked = askers[i].option;
            inquiry->question = askers[i].questions;
        }
    if (inquiry->over_time && !inquiry->best)
        inquiry->question = QUESTION_FLEET;
    if (!asked && (options_given(options, "by") || options_given(options, "baseline") ||
                   options_given(options, "changed") || (paths[0] && paths[1])))
        inquiry->question = QUESTION_COMPARISON;
    inquiry->health = options_given(options, "health") || inquiry->question == QUESTION_SUMMARY;
    if (options_given(options, "network") && !inquiry->health)
        return error_false(error, ERROR_INPUT, "--network goes with --health");
    if (!check_bearings(options, inquiry, asked, error))
        return false;
    if (inquiry->baseline && !inquiry->rules.by)
        return error_false(error, ERROR_INPUT,
                           "--baseline names a value of --by KEY; to compare files, put the "
                           "baseline first");
    if (!paths[0])
        return error_false(error, ERROR_INPUT, "no INPUT was given; see --help");
    return inquiry->question != QUESTION_COMPARISON || paths[1] || inquiry->rules.by ||
           error_false(error, ERROR_INPUT,
                       "'%s' has nothing to be compared with; add a CANDIDATE, divide it with "
                       "--by KEY --baseline VALUE, or ask whether it is good with --health",
                       paths[0]);
}

static bool parse_key(const Options *options, const char *name, const char **key, GError **error)
{
    g_autoptr(GPtrArray) keys = option_words(options, name);
    *key = keys->len ? keys->pdata[0] : NULL;
    return keys->len <= 1 || error_false(error, ERROR_INPUT,
                                         "--%s takes one KEY; divide further with --within", name);
}

/* "30d" or "2w" before now. */
static bool is_relative(const char *text)
{
    return g_regex_match_simple("^\\d{1,5}[dw]\\z", text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool parse_instant(const Options *options, const char *name, int64_t *instant,
                          GError **error)
{
    *instant = NO_VALUE;
    const char *text = options_value(options, name);
    if (text && is_relative(text)) {
        int64_t days = g_ascii_strtoll(text, NULL, 10) * (strpbrk(text, "wW") ? 7 : 1);
        *instant = MAX(g_get_real_time() - days * G_TIME_SPAN_DAY, 0);
        return true;
    }
    if (!text || instant_parse(options_value(options, name), instant, error))
        return true;
    g_prefix_error(error, "--%s: ", name);
    return false;
}

static bool parse_period(const Options *options, Period *period, GError **error)
{
    if (!parse_instant(options, "since", &period->since, error) ||
        !parse_instant(options, "until", &period->until, error))
        return false;
    if (period->until != NO_VALUE && !is_relative(options_value(options, "until")))
        period->until += strpbrk(options_value(options, "until"), ":T") ? 1 : G_TIME_SPAN_DAY;
    return true;
}

static bool parse_fleet(const Options *options, Inquiry *inquiry, GError **error)
{
    for (const char *const *text = options_values(options, "expect"); *text; text++) {
        Requirement *requirement = requirement_parse(*text, error);
        if (!requirement) {
            g_prefix_error(error, "--expect '%s': ", *text);
            return false;
        }
        g_ptr_array_add(inquiry->requirements, requirement);
    }
    for (const char *const *path = options_values(options, "expect-from"); *path; path++)
        if (!requirements_read(*path, inquiry->requirements, error))
            return false;
    const char *topology = options_value(options, "topology");
    inquiry->switches = topology ? topology_read(topology, error) : NULL;
    return !topology || inquiry->switches;
}

static bool parse_network(const char *text, HostAdapters *adapters, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^ *(\\d{1,3}) *(?:[x*]|×) *(\\d{1,5}(?:\\.\\d+)?) *((?-i:G|Gb|Gbit)(/s|ps)?)? *\\z",
        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (text && g_regex_match(form, text, 0, &match)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        *adapters = (HostAdapters){g_ascii_strtod(parts[1], NULL), g_ascii_strtod(parts[2], NULL)};
    }
    return !text || adapters->count * adapters->gigabits > 0 ||
           error_false(error, ERROR_INPUT,
                       "--network '%s' is not each host's number of adapters times the Gbit/s of "
                       "one, as in 8x400",
                       text);
}

bool inquiry_parse(const Options *options, Question plain, Inquiry *inquiry, GError **error)
{
    *inquiry = (Inquiry){
        .question = plain,
        .paths = options_arguments(options),
        .rules = {.threshold = options_real(options, "threshold") / 100,
                  .latest = options_integer(options, "latest"),
                  .ignored = option_words(options, "ignore"),
                  .within = option_words(options, "within"),
                  .changed = option_words(options, "changed")},
        .baseline = options_value(options, "baseline"),
        .requirements = g_ptr_array_new_with_free_func((GDestroyNotify)requirement_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .acceptances = acceptances_new(),
    };
    if (!parse_key(options, "by", &inquiry->rules.by, error) ||
        !parse_key(options, "outliers", &inquiry->outliers, error) ||
        !parse_key(options, "best", &inquiry->best, error) ||
        !parse_gate(options, &inquiry->gate, error) || !choose_question(options, inquiry, error) ||
        !parse_fleet(options, inquiry, error) || !parse_period(options, &inquiry->period, error) ||
        !parse_network(options_value(options, "network"), &inquiry->network, error) ||
        !input_hints_parse(options, &inquiry->hints, error))
        return false;
    /* In a folder, such a log is more likely a benchmark that hung. */
    inquiry->hints.takes_job_logs = inquiry->question == QUESTION_HEALTH;
    for (const char *const *path = inquiry->paths; *path; path++)
        inquiry->hints.takes_job_logs &= !input_is_folder(*path);
    for (const char *const *path = options_values(options, "accept"); *path; path++)
        if (!acceptances_read(*path, inquiry->acceptances, error))
            return false;
    if (options_given(options, "workload")) {
        inquiry->rules.workload =
            traffic_read(options_values(options, "workload"), NO_VALUE, inquiry->warnings, error);
        if (!inquiry->rules.workload)
            return false;
    }
    inquiry->filter = filter_parse(options_values(options, "where"), error);
    return inquiry->filter != NULL;
}

void inquiry_clear(Inquiry *inquiry)
{
    filter_free(inquiry->filter);
    g_clear_pointer(&inquiry->switches, g_ptr_array_unref);
    g_ptr_array_unref(inquiry->requirements);
    g_ptr_array_unref(inquiry->acceptances);
    g_ptr_array_unref(inquiry->warnings);
    g_clear_pointer(&inquiry->rules.workload, g_array_unref);
    g_ptr_array_unref(inquiry->rules.ignored);
    g_ptr_array_unref(inquiry->rules.within);
    g_ptr_array_unref(inquiry->rules.changed);
}

Analysis *inquiry_answer(const Options *options, Question plain, GError **error)
{
    g_auto(Inquiry) inquiry = {0};
    Analysis *analysis =
        inquiry_parse(options, plain, &inquiry, error) ? analysis_new(&inquiry, error) : NULL;
    for (guint i = 0; analysis && i < analysis->comparisons->len; i++)
        explain_comparison(analysis->comparisons->pdata[i], &inquiry.rules);
    for (guint i = 0; analysis && i < analysis->warnings->len; i++)
        program_warn("%s", (const char *)analysis->warnings->pdata[i]);
    return analysis;
}
