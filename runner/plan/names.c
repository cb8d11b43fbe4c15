#include "runner/plan/names.h"

#include "store/base/text.h"
#include "store/workload/dtypes.h"

/* What other tools say. Spelling misleads here: 'gpu' is nearest to 'cpu', and 'fp32' to 'tf32'. */
static const char *meaning_of(const char *typed)
{
    g_autofree char *word = text_squeeze(typed);
    return g_strv_contains(NAMES("gpu", "nvidia"), word)         ? "cuda"
           : g_str_equal(word, "host")                           ? "cpu"
           : g_strv_contains(NAMES("fp8", "f8", "float8"), word) ? "float8_e4m3"
                                                                 : known_dtype(typed);
}

int name_find(const char *kind, const char *name, const char *const *names, GError **error)
{
    for (int i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return i;
    const char *meant = meaning_of(name);
    if (meant && g_strv_contains(names, meant)) {
        g_autofree char *choices = g_strjoinv(", ", (char **)names);
        error_set(error, ERROR_INPUT, "unknown %s '%s'; did you mean '%s'? Choose from: %s", kind,
                  name, meant, choices);
    } else {
        text_set_unknown(error, kind, name, names);
    }
    return -1;
}
