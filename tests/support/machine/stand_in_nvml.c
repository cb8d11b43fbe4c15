/* Answers like the driver's NVML on a host with four GPUs, "GPU-0" to "GPU-3", and a MIG instance
 * "MIG-slice" of the last. A variable NVML_NAME, or NVML_NAME_2 for one GPU, changes the answer
 * NAME; "no" makes it unsupported. Structures are laid out by offset, as in NVIDIA's header. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, VERSION_MISMATCH = 18 };
enum { GPUS = 4, INSTANCE = GPUS };

static int devices[] = {0, 1, 2, 3, INSTANCE};

static int answer(const int *gpu, const char *name, unsigned usual, unsigned *value)
{
    char variable[64];
    snprintf(variable, sizeof variable, "NVML_%s_%d", name, *gpu);
    const char *text = getenv(variable);
    snprintf(variable, sizeof variable, "NVML_%s", name);
    text = text ? text : getenv(variable);
    if (*gpu == INSTANCE || (text && strcmp(text, "no") == 0))
        return NOT_SUPPORTED;
    *value = text ? (unsigned)strtoul(text, NULL, 0) : usual;
    return SUCCESS;
}

int nvmlInit_v2(void)
{
    return getenv("NVML_MISMATCH") ? VERSION_MISMATCH : SUCCESS;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

const char *nvmlErrorString(int status)
{
    return status == VERSION_MISMATCH ? "Driver/library version mismatch" : "Not Found";
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    snprintf(version, size, "580.65.06");
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return answer(devices, "COUNT", GPUS, count);
}

int nvmlDeviceGetHandleByUUID(const char *uuid, int **gpu)
{
    static const char *const uuids[] = {"GPU-0", "GPU-1", "GPU-2", "GPU-3", "MIG-slice"};
    static int cuda_devices[] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (strncmp(uuid, "GPU-ab", strlen("GPU-ab")) == 0) { /* those of the stand-in for CUDA */
        *gpu = &cuda_devices[uuid[strlen(uuid) - 1] % 8];
        return SUCCESS;
    }
    for (int i = 0; i <= INSTANCE; i++) {
        if (strcmp(uuid, uuids[i]) == 0) {
            *gpu = &devices[i];
            return SUCCESS;
        }
    }
    return NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const int *instance, int **gpu)
{
    *gpu = &devices[GPUS - 1];
    return *instance == INSTANCE ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetVbiosVersion(const int *gpu, char *version, unsigned size)
{
    snprintf(version, size, "96.00.74.00.01");
    return *gpu == INSTANCE ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetEnforcedPowerLimit(const int *gpu, unsigned *milliwatts)
{
    return answer(gpu, "POWER", 700000, milliwatts);
}

int nvmlDeviceGetMaxClockInfo(const int *gpu, unsigned clock, unsigned *megahertz)
{
    return answer(gpu, "MAX_CLOCK", clock == 2 ? 2619 : 1980, megahertz);
}

int nvmlDeviceGetApplicationsClock(const int *gpu, unsigned clock, unsigned *megahertz)
{
    return answer(gpu, "APPLICATION_CLOCK", clock == 2 ? 2619 : 1755, megahertz);
}

int nvmlDeviceGetClockInfo(const int *gpu, unsigned clock, unsigned *megahertz)
{
    return answer(gpu, "CLOCK", clock == 2 ? 2619 : 1410, megahertz);
}

int nvmlDeviceGetEccMode(const int *gpu, unsigned *current, unsigned *pending)
{
    *pending = 0;
    return answer(gpu, "ECC", 1, current);
}

int nvmlDeviceGetMigMode(const int *gpu, unsigned *current, unsigned *pending)
{
    *pending = 1;
    return answer(gpu, "MIG", 0, current);
}

int nvmlDeviceGetVirtualizationMode(const int *gpu, unsigned *mode)
{
    return answer(gpu, "VIRTUALIZATION", 0, mode);
}

int nvmlDeviceGetMaxPcieLinkGeneration(const int *gpu, unsigned *generation)
{
    return answer(gpu, "PCIE_GENERATION", 5, generation);
}

int nvmlDeviceGetCurrPcieLinkWidth(const int *gpu, unsigned *width)
{
    return answer(gpu, "PCIE_WIDTH", 16, width);
}

int nvmlDeviceGetPciInfo_v3(const int *gpu, char *info)
{
    unsigned bus = 0x1b + (unsigned)*gpu;
    memset(info, 0, 68);
    memcpy(info + 20, &bus, sizeof bus);
    return SUCCESS;
}

int nvmlDeviceGetNvLinkState(const int *gpu, unsigned link, unsigned *up)
{
    unsigned links_up = 0;
    if (link >= 18 || answer(gpu, "LINKS", 18, &links_up) != SUCCESS)
        return NOT_SUPPORTED;
    *up = link < links_up;
    return SUCCESS;
}

int nvmlDeviceGetFieldValues(const int *gpu, int count, uint32_t *field)
{
    enum { ID = 0, TYPE = 6, STATUS = 7, VALUE = 8, WORDS = 10 };
    for (int i = 0; i < count; i++, field += WORDS) {
        field[TYPE] = 1;
        field[STATUS] = NOT_SUPPORTED;
        if (field[ID] == 164)
            field[STATUS] = (uint32_t)answer(gpu, "LINK_SPEED", 26562, &field[VALUE]);
        if (field[ID] == 90)
            field[STATUS] = (uint32_t)answer(gpu, "COMMON_LINK_SPEED", 25000, &field[VALUE]);
    }
    return SUCCESS;
}

/* Only the old name, as in drivers before 535. */
int nvmlDeviceGetCurrentClocksThrottleReasons(const int *gpu, unsigned long long *reasons)
{
    unsigned bits = 0;
    int status = answer(gpu, "REASONS", 0, &bits);
    *reasons = bits;
    return status;
}

/* NVML_PROCESSES have memory on the GPU, and one more only maps it. */
int nvmlDeviceGetComputeRunningProcesses_v3(const int *gpu, unsigned *count, uint64_t (*infos)[3])
{
    unsigned computing = 0;
    int status = answer(gpu, "PROCESSES", 1, &computing);
    if (status != SUCCESS || computing >= *count)
        return NOT_SUPPORTED;
    *count = computing + 1;
    for (unsigned i = 0; i < *count; i++) {
        infos[i][0] = 100 + i;
        infos[i][1] = i < computing ? 1 << 30 : 0;
    }
    return SUCCESS;
}
