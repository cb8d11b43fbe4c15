#include "store/base/secrets.h"

#include "store/base/intern.h"

#include <glib.h>

/* KEY counts only as a word: an InfiniBand partition's PKEY is no secret. Nor is a count of tokens,
 * or NCCL's algorithm PAT. */
#define SECRET_WORDS                                                                               \
    "SECRET|(?<!(MAX|MIN|NUM|PER)[_-])TOKEN(?!S|IZ|[_-]?(COUNT|NUM|LIMIT|SIZE|LEN|BUDGET))|"       \
    "(API|ACCESS|AUTH)_?TOKENS|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|"                        \
    "WEBHOOK|(API|ACCESS|AUTH|LICENSE)KEY|"                                                        \
    "(?<![A-Z0-9])(KEYS?|PASS|(?<=_)PWD|AUTH|(?<!CCL_)PAT|SIG|SIGNATURE|BEARER)(?![A-Z0-9])"
#define NAME_START "(?<![\\w-])"
#define NAME_BODY "[\\w-]{0,80}?(?:" SECRET_WORDS ")[\\w-]{0,80}+"

/* In prose a space joins nothing, so before one the name must look like an option or a variable. */
#define COMMAND_WORD "(?:(?=-|(?-i:[A-Z0-9]+_))|(?<=env |export |mca ))"
#define QUOTED_VALUE "'\\\\''.+?'\\\\''|\"[^\"]*\"|'[^']+'"

enum { NAME, FIRST_FORM, FORM_COUNT = FIRST_FORM + 9 };

/* In each form the match is the secret itself. */
static const char *const patterns[FORM_COUNT] = {
    SECRET_WORDS,
    "://\\K(?!git@)([^\\s/@:]*:(?!\\d+/)\\S{0,500}|[^\\s/]{1,500})(?=@)",
    "(?<![^\\s='\"])[\\w.%-]+:\\K(?!//)[^\\s/]{1,500}(?=@(?!sha256:)[\\w.-]+)",
    "(?<!\\S)(-u|--user)[ =]'?[\\w.@-]+:\\K(?!\\d+(\\s|$))[^\\s']+",
    "\\b(Bearer|Authorization: (Basic|token)) \\K[\\w.~+/=-]{8,}",
    "'(--env=)?" NAME_START NAME_BODY "=\\K([^']|'\\\\'')+",
    NAME_START NAME_BODY "( ?= |=)\\K(?!VALUE\\b)(" QUOTED_VALUE "|[^\\s&']+)",
    "(?<![\\w./-])" NAME_BODY "\"?: ?\\K(?!Bearer |//|\\d{1,3}\\b)(" QUOTED_VALUE "|[^\\s'\",}]+)",
    NAME_START COMMAND_WORD NAME_BODY
    "[ \\t]+\\K(?![-=:(]|\\d{1,3}\\b|(is|was|has|needs|set|did|and|or)\\s)(" QUOTED_VALUE
    "|[^\\s']+)",
    "\\b(?-i)((gh[pousr]_|github_pat_|glpat-|xox[abprs]-|nvapi-)[\\w-]{16,}|(hf_|sk-(proj-)?)[A-Za-"
    "z0-9]{20,}|"
    "AKIA[A-Z0-9]{16}|eyJ[\\w-]{8,}\\.[\\w.-]{16,})",
};

static GPtrArray *learnt;

static const GRegex *regex_of(size_t index)
{
    static GRegex *compiled[FORM_COUNT];
    if (g_once_init_enter(&compiled[index]))
        g_once_init_leave(&compiled[index],
                          g_regex_new(patterns[index], G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL));
    return compiled[index];
}

bool secret_is_named(const char *name)
{
    return g_regex_match(regex_of(NAME), name, 0, NULL);
}

/* Most texts are a short word or a number. */
static bool could_hold_secret(const char *text)
{
    const size_t shortest_token = 20;
    return strpbrk(text, "@=: ") || strnlen(text, shortest_token) == shortest_token;
}

const char *secrets_hide(const char *text)
{
    for (guint i = 0; text && learnt && i < learnt->len; i++)
        if (strstr(text, learnt->pdata[i])) {
            g_autoptr(GString) hidden = g_string_new(text);
            g_string_replace(hidden, learnt->pdata[i], SECRET_HIDDEN, 0);
            text = intern(hidden->str);
        }
    for (size_t form = FIRST_FORM; text && form < FORM_COUNT && could_hold_secret(text); form++) {
        g_autofree char *hidden =
            g_regex_replace_literal(regex_of(form), text, -1, 0, SECRET_HIDDEN, 0, NULL);
        if (!hidden || !g_str_equal(hidden, text))
            text = intern(hidden ? hidden : SECRET_HIDDEN);
    }
    return text;
}

/* A path, a word or a small number also turns up where it is no secret. */
static bool is_distinctive(const char *value)
{
    size_t length = strlen(value);
    bool is_plain =
        !value[strspn(value, G_CSET_DIGITS)] || !value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z)];
    return length >= (is_plain ? 8 : 6) && !g_file_test(value, G_FILE_TEST_EXISTS);
}

static void learn(const char *value)
{
    learnt = learnt ? learnt : g_ptr_array_new();
    if (is_distinctive(value))
        g_ptr_array_add(learnt, (gpointer)intern(value));
}

void secrets_learn(char *const *environment)
{
    for (; *environment; environment++) {
        g_auto(GStrv) parts = g_strsplit(*environment, "=", 2);
        if (parts[0] && parts[1] && secret_is_named(parts[0]))
            learn(parts[1]);
    }
}

void secrets_learn_from(const char *command)
{
    for (size_t form = FIRST_FORM; form < FORM_COUNT; form++) {
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match(regex_of(form), command, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_autofree char *found = g_match_info_fetch(match, 0);
            learn(g_strstrip(g_strdelimit(found, "'\"\\;", ' ')));
        }
    }
}
