#include "runner/drivers/cuda/nccl_library.h"

#include "store/base/intern.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

int nccl_loaded_version(void)
{
    int version = 0;
    return ncclGetVersion(&version) == ncclSuccess ? version : 0;
}

const char *nccl_loaded_version_text(void)
{
    int version = nccl_loaded_version();
    g_autofree char *text =
        g_strdup_printf("%d.%d.%d", version / 10000, version / 100 % 100, version % 100);
    return intern(text);
}

static bool find(const char *name, void *function)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    memcpy(function, &address, sizeof address);
    return address;
}

bool nccl_find_registration(NcclRegistration *functions)
{
    return nccl_loaded_version() >= NCCL_VERSION(2, 19, 0) &&
           find("ncclMemAlloc", &functions->allocate) && find("ncclMemFree", &functions->release) &&
           find("ncclCommRegister", &functions->enrol) &&
           find("ncclCommDeregister", &functions->withdraw);
}

bool nccl_find_windows(NcclWindows *functions)
{
    find("ncclAlltoAll", &functions->all_to_all);
    return nccl_loaded_version() >= NCCL_VERSION(2, 27, 0) &&
           find("ncclCommWindowRegister", &functions->enrol) &&
           find("ncclCommWindowDeregister", &functions->withdraw);
}
