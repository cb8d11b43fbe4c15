#include "store/formats/import/relabelling.h"

#include "store/formats/import/rank_list.h"

void relabelling_free(Relabelling *relabelling)
{
    if (!relabelling)
        return;
    g_array_unref(relabelling->labels);
    g_clear_pointer(&relabelling->hosts, g_ptr_array_unref);
    g_free(relabelling);
}

bool relabelling_is_empty(const Relabelling *relabelling)
{
    return !relabelling->cluster && relabelling->started == NO_VALUE &&
           relabelling->labels->len == 0;
}

bool relabelling_apply(const Relabelling *relabelling, Run *run)
{
    bool changed = false;
    if (relabelling->cluster && relabelling->cluster != run->cluster) {
        run->cluster = relabelling->cluster;
        changed = true;
    }
    if (relabelling->started != NO_VALUE && relabelling->started != run->started) {
        run->started = relabelling->started;
        changed = true;
    }
    for (guint i = 0; i < relabelling->labels->len; i++) {
        const Label *label = &g_array_index(relabelling->labels, Label, i);
        changed = changed || run_label(run, label->key) != label->value;
        run_set_label(run, label->key, label->value);
    }
    g_autoptr(GPtrArray) known = relabelling->hosts ? run_fact_texts(run, NULL, "host") : NULL;
    if (known && known->len == 0)
        run_add_hosts(run, relabelling->hosts);
    return changed || (known && known->len == 0);
}
