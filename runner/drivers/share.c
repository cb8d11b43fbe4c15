#include "runner/drivers/share.h"

#include "runner/drivers/world.h"
#include "store/base/intern.h"

static GBytes *broadcast(const void *data, size_t size)
{
    g_autoptr(GBytes) own = world_rank() == 0 ? g_bytes_new(data, size) : NULL;
    return world_broadcast(own);
}

const char *share_text(const char *text)
{
    g_autoptr(GBytes) shared = broadcast(text, text ? strlen(text) + 1 : 0);
    return g_bytes_get_size(shared) > 0 ? intern(g_bytes_get_data(shared, NULL)) : NULL;
}

GStrv share_all_texts(const char *text)
{
    g_autoptr(GBytes) own = g_bytes_new(text, strlen(text) + 1);
    g_autoptr(GPtrArray) gathered = world_gather(own);
    g_autoptr(GArray) joined = g_array_new(FALSE, FALSE, sizeof(char));
    for (guint i = 0; gathered && i < gathered->len; i++)
        g_array_append_vals(joined, g_bytes_get_data(gathered->pdata[i], NULL),
                            (guint)g_bytes_get_size(gathered->pdata[i]));
    share_array(joined);

    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (size_t at = 0; at < joined->len; at += strlen(joined->data + at) + 1)
        g_strv_builder_add(texts, joined->data + at);
    return g_strv_builder_end(texts);
}

void share_array(GArray *array)
{
    size_t element_size = g_array_get_element_size(array);
    g_autoptr(GBytes) shared = broadcast(array->data, array->len * element_size);
    g_array_set_size(array, 0);
    g_array_append_vals(array, g_bytes_get_data(shared, NULL),
                        (guint)(g_bytes_get_size(shared) / element_size));
}
