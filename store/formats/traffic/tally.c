#include "store/formats/traffic/tally.h"

static guint message_hash(gconstpointer key)
{
    const Message *message = key;
    return g_int64_hash(&message->bytes) * 31 + g_direct_hash(message->primitive);
}

static gboolean message_equal(gconstpointer first, gconstpointer second)
{
    const Message *a = first;
    const Message *b = second;
    return a->primitive == b->primitive && a->dtype == b->dtype && a->ranks == b->ranks &&
           a->stride == b->stride && a->bytes == b->bytes;
}

GHashTable *tally_new(void)
{
    return g_hash_table_new_full(message_hash, message_equal, g_free, NULL);
}

bool tally_add(GHashTable *tally, Message message, GError **error)
{
    if (message.bytes == 0 || message.ranks < 2 || message.count == 0)
        return true;
    Message *known = g_hash_table_lookup(tally, &message);
    if (known)
        known->count += message.count;
    else
        g_hash_table_add(tally, g_memdup2(&message, sizeof message));
    return g_hash_table_size(tally) <= MAX_DISTINCT_MESSAGES ||
           error_false(error, ERROR_INPUT, "the workload has over %d distinct messages",
                       MAX_DISTINCT_MESSAGES);
}

bool tally_add_all(GHashTable *tally, GHashTable *more, double factor, GError **error)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, more);
    for (gpointer each = NULL; g_hash_table_iter_next(&all, &each, NULL);) {
        Message message = *(const Message *)each;
        message.count *= factor;
        if (!tally_add(tally, message, error))
            return false;
    }
    return true;
}
