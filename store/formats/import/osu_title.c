#include "store/formats/import/osu_title.h"

#include "store/base/text.h"
#include "store/workload/primitives.h"

/* Returns the impl's option. */
static const char *point_to_point_kind(const char *test)
{
    static const char *const kinds[][2] = {
        {"Latency", "latency"},
        {"Bandwidth", "bw"},
        {"Bi-Directional Bandwidth", "bibw"},
        {"Multiple Bandwidth / Message Rate", "mbw_mr"},
        {"Multi Latency", "multi_lat"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_ascii_strcasecmp(test, kinds[i][0]) == 0)
            return kinds[i][1];
    return NULL;
}

static const char *collective_of(const LogLine *line, guint first)
{
    const char *name = log_word(line, first);
    const char *next = log_word(line, first + 1);
    if (g_ascii_strcasecmp(next, "Latency") != 0 && g_ascii_strcasecmp(next, "Personalized") != 0)
        return NULL;
    return known_primitive(g_ascii_strcasecmp(name, "Reduce_scatter_block") == 0 ? "reduce_scatter"
                                                                                 : name);
}

/* "OSU", the library, the test, "Test" and the version. */
bool osu_title_read(const LogLine *line, OsuTitle *title)
{
    guint first = log_find_word(line, "OSU") + 1;
    const char *rest = log_text_from(line, first);
    const char *end = strcasestr(rest, " Test");
    if (!end || (end[strlen(" Test")] && !g_str_has_prefix(end + strlen(" Test"), " v")))
        return false;
    g_autofree char *text = g_strndup(rest, (size_t)(end - rest));
    g_autofree char *library = g_ascii_strup(log_word(line, first), -1);
    const char *version = strchr(end + 1, ' ');
    g_autofree char *number = version ? g_strndup(version + 2, strcspn(version + 2, " ")) : NULL;
    bool is_nccl = g_pattern_match_simple("?CCL*", library);
    bool is_mpi = g_str_equal(library, "MPI") || g_str_has_prefix(library, "MPI-");
    if (!version && !is_mpi && !is_nccl)
        return false;

    bool nonblocking = g_ascii_strcasecmp(log_word(line, first + 1), "Non-blocking") == 0;
    const char *test = strchr(text, ' ');
    const char *kind = test ? point_to_point_kind(test + 1) : NULL;
    const char *primitive = kind ? "send_recv" : collective_of(line, first + 1 + nonblocking);
    const char *option = kind ? kind : nonblocking ? "nonblocking" : NULL;
    g_autofree char *impl =
        g_strconcat("osu", is_nccl ? ";nccl" : "", strcasestr(text, "_block") ? ";block" : "",
                    option ? ";" : NULL, option, NULL);
    *title = (OsuTitle){
        .text = text_intern(text),
        .primitive = is_mpi || is_nccl ? intern(primitive) : NULL,
        .impl = intern(impl),
        .version = text_intern(number),
        .accelerator = is_nccl                ? NULL
                       : strchr(library, '-') ? text_intern(strchr(library, '-') + 1)
                                              : NULL,
        .on_gpu = is_nccl || strchr(library, '-'),
    };
    return true;
}
