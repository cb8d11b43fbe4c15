/* The faults are planted in what the last rank sends or receives, on every call. */
#include "runner/drivers/cpu/elements.h"
#include "tests/support/multi_rank/stand_ins.h"

#include <string.h>

int longest_delay;
static const char *fault = "";
static DeviceClass faulty_device;
static TransportClass faulty_transport;

void delay_at_random(void)
{
    if (longest_delay > 0 && g_random_boolean())
        g_usleep((gulong)g_random_int_range(0, longest_delay));
}

static bool planted(const char *name)
{
    return g_str_equal(fault, name) && world_rank() == world_size() - 1;
}

static void add_to_last(Element element, void *array, size_t count, float amount)
{
    char *last = (char *)array + (count - 1) * element_size(element);
    if (element == ELEMENT_FLOAT64) {
        *(double *)last += amount;
        return;
    }
    float value = 0;
    elements_to_float(element, last, &value, 1);
    value += amount;
    elements_from_float(element, &value, last, 1);
}

/* Delivers what the first call delivered, ever after. */
static void replay_first(void *to, size_t bytes)
{
    static void *first;
    if (!first)
        first = g_memdup2(to, bytes);
    memcpy(to, first, bytes);
}

static bool transfer_badly(Transport *transport, int queue, const Transfer *transfer,
                           GError **error)
{
    size_t size = element_size(transfer->element);
    size_t bytes = (size_t)transfer->count * size;
    char *to = transfer->to;
    g_autofree char *before = g_memdup2(to, bytes);
    if (planted("dropped_term"))
        memset((void *)transfer->from, 0, bytes);

    if (planted("slow_link"))
        g_usleep(G_USEC_PER_SEC / 4);
    delay_at_random();
    if (!mpi_transport.transfer(transport, queue, transfer, error))
        return false;
    delay_at_random();

    if (planted("dropped_shard"))
        memcpy(to, before, bytes);
    if (planted("swapped_shards")) {
        char *second = to + (size_t)transfer->stride * size;
        g_autofree char *first = g_memdup2(to, bytes);
        memcpy(to, second, bytes);
        memcpy(second, first, bytes);
    }
    if (planted("one_element"))
        add_to_last(transfer->element, to, (size_t)transfer->count, 1);
    if (planted("stale_buffer"))
        replay_first(to, bytes);
    return !planted("failure") || error_false(error, ERROR_SYSTEM, "the cable fell out");
}

static Transport *open_faulty(Device *device, const TransportOptions *options, GError **error)
{
    Transport *transport = mpi_transport.open(device, options, error);
    transport->class = &faulty_transport;
    return transport;
}

static bool pause_queue(void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    delay_at_random();
    return true;
}

static bool gemm_badly(Device *device, int queue, const Gemm *gemm, GError **error)
{
    /* The reference goes wrong in the same way, so only the host's arithmetic can tell. */
    if (planted("gemm_library"))
        memset((void *)gemm->b, 0, (size_t)gemm->n * element_size(gemm->input));
    return cpu_device.call(device, queue, pause_queue, NULL, error) &&
           cpu_device.gemm(device, queue, gemm, error);
}

static void *allocate_badly(Device *device, size_t bytes, GError **error)
{
    if (!planted("small_memory") || bytes < (size_t)8 << 20)
        return cpu_device.allocate(device, bytes, error);
    error_set(error, ERROR_UNSUPPORTED, "the card is full");
    return NULL;
}

static Device *open_device(const Placement *placement, bool share_gpu, GError **error)
{
    Device *device = cpu_device.open(placement, share_gpu, error);
    device->class = &faulty_device;
    return device;
}

Drivers faulty_drivers(const char *name)
{
    fault = name;
    faulty_device = cpu_device;
    faulty_device.open = open_device;
    faulty_device.allocate = allocate_badly;
    faulty_device.gemm = gemm_badly;
    faulty_transport = mpi_transport;
    faulty_transport.open = open_faulty;
    faulty_transport.transfer = transfer_badly;
    return (Drivers){&faulty_device, &faulty_transport};
}
