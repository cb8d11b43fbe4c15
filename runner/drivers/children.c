#include "runner/drivers/children.h"

GArray *children_running(void)
{
    static GArray *children;
    if (!children)
        children = g_array_new(FALSE, FALSE, sizeof(GPid));
    return children;
}
