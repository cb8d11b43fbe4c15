#include "store/base/error.h"

#include <errno.h>

G_DEFINE_QUARK(ddlb_error, ddlb_error)

void error_set_errno(GError **error, const char *action, const char *path)
{
    bool is_stale = errno == ESTALE;
    const char *cause = is_stale ? "it was replaced while in use; try again" : g_strerror(errno);
    error_set(error, is_stale ? ERROR_STALE : ERROR_SYSTEM, "cannot %s '%s': %s", action, path,
              cause);
}
