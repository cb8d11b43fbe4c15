#include "runner/sweep/groups.h"

#include "runner/sweep/size_list.h"
#include "store/base/text.h"

#include <inttypes.h>

#define MAX_SIZES_NAMED 16

static int64_t most_nodes(const Target *job, Grouping grouping)
{
    g_autofree int *last_group = g_new0(int, (size_t)job->nodes);
    int64_t most = 1;
    for (int first = 0; first < job->ranks; first++) {
        int64_t nodes = 0;
        for (int i = 0; grouping_rank(grouping, first) == 0 && i < grouping.size; i++) {
            int rank = first + i * grouping.stride;
            int64_t node =
                job->nodes_by_rank ? job->nodes_by_rank[rank] : rank * job->nodes / job->ranks;
            nodes += last_group[node] != first + 1;
            last_group[node] = first + 1;
        }
        most = MAX(most, nodes);
    }
    return most;
}

static bool refuse_size(const Target *job, int64_t size, int64_t stride, GError **error)
{
    g_autoptr(GPtrArray) sizes = g_ptr_array_new_with_free_func(g_free);
    for (int64_t other = 1; other * stride <= job->ranks; other++)
        if (job->ranks % (other * stride) == 0)
            g_ptr_array_add(sizes, g_strdup_printf("%" PRId64, other));
    g_autofree char *list = text_list(sizes, MAX_SIZES_NAMED);
    g_autofree char *apart = g_strdup_printf(" that are %" PRId64 " apart", stride);
    return error_false(error, ERROR_INPUT,
                       "the job's %" PRId64 " rank%s cannot form groups of %" PRId64 "%s; %s%s",
                       job->ranks, text_plural(job->ranks), size, stride > 1 ? apart : "",
                       sizes->len ? "the sizes that fit are " : "the stride must divide them",
                       list);
}

static bool add_division(GArray *divisions, const Target *job, int64_t size, int64_t stride,
                         GError **error)
{
    if (size > job->ranks || job->ranks % (size * stride) != 0)
        return refuse_size(job, size, stride, error);
    Grouping grouping = {(int)size, size > 1 ? (int)stride : 1};
    CaseKey key = case_key_blank();
    param_set_number(&key, "groups", job->ranks / size);
    param_set_number(&key, "stride", grouping.stride);
    Division division = {{job->device, size, .nodes = most_nodes(job, grouping)}, key.params};
    for (guint i = 0; i < divisions->len; i++)
        if (g_array_index(divisions, Division, i).params == division.params)
            return true;
    g_array_append_val(divisions, division);
    return true;
}

GArray *divisions_read(const Request *request, const Target *job, GError **error)
{
    g_autoptr(GArray) divisions = g_array_new(FALSE, FALSE, sizeof(Division));
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const Setting *setting = request_find(request, "group-size");
    int64_t stride = (int64_t)request_number(request, "group-stride");
    if (setting && !size_list_read(setting, sizes, error))
        return NULL;
    if (!setting && stride > 1) {
        error_set(error, ERROR_INPUT, "--group-stride needs --group-size");
        return NULL;
    }
    if (!setting)
        g_array_append_vals(divisions, &(Division){.target = *job}, 1);
    for (guint i = 0; i < sizes->len; i++)
        if (!add_division(divisions, job, g_array_index(sizes, int64_t, i), stride, error)) {
            setting_blame(setting, error);
            return NULL;
        }
    return g_steal_pointer(&divisions);
}
