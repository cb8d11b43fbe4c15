#include "runner/measure/hardware.h"

#define ARENA_GRAIN ((int64_t)2 << 20)

/* Left alone, for the system and for what libraries allocate as they run. */
#define RESERVED_FRACTION 0.05

static const DeviceClass *const device_classes[] = {
    &cpu_device,
#ifdef DDLB_HAVE_CUDA
    &cuda_device,
#endif
};

typedef struct {
    const TransportClass *class;
    TransportOptions options;
    Transport *transport;
    GError *refusal; /* why it did not open; it is not tried again */
    bool attached;
} Link;

const DeviceClass *device_class_find(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(device_classes); i++)
        if (g_str_equal(device_classes[i]->name, name))
            return device_classes[i];
    error_set(error, ERROR_UNSUPPORTED,
              "this build has no '%s' device; build it where CMake finds CUDA and NCCL", name);
    return NULL;
}

bool hardware_open(Hardware *hardware, const Drivers *drivers, bool share_gpu, GError **error)
{
    *hardware = (Hardware){.drivers = *drivers, .links = g_ptr_array_new_with_free_func(g_free)};
    Placement placement = world_placement();
    hardware->device = drivers->device->open(&placement, share_gpu, error);
    return world_agree(hardware->device != NULL, error);
}

static void detach(Link *link)
{
    if (link->attached && link->class->detach)
        link->class->detach(link->transport);
    link->attached = false;
    if (link->transport && link->transport->keeps_mappings)
        link->class->close(g_steal_pointer(&link->transport), false);
}

/* No rank may unmap memory that a peer still writes, or free memory that a peer still maps. */
void hardware_release_arena(Hardware *hardware)
{
    if (!hardware->broken) {
        world_barrier();
        for (guint i = 0; i < hardware->links->len; i++)
            detach(hardware->links->pdata[i]);
        world_barrier();
    }
    if (hardware->arena)
        hardware->device->class->release(hardware->device, hardware->arena,
                                         (size_t)hardware->arena_bytes);
    hardware->arena = NULL;
    hardware->arena_bytes = 0;
}

void hardware_close(Hardware *hardware)
{
    if (!hardware->broken)
        hardware_release_arena(hardware);
    for (guint i = 0; i < hardware->links->len; i++) {
        Link *link = hardware->links->pdata[i];
        if (link->transport)
            link->class->close(link->transport, hardware->broken);
        g_clear_error(&link->refusal);
    }
    /* Freeing GPU memory waits for stuck transfers, so their transports are ended first. */
    if (hardware->broken)
        hardware_release_arena(hardware);
    g_ptr_array_unref(hardware->links);
    if (hardware->device)
        hardware->device->class->close(hardware->device);
}

const TransportClass *hardware_transport_class(const Hardware *hardware, const Backend *backend,
                                               GError **error)
{
    if (hardware->drivers.transport)
        return hardware->drivers.transport;
    if (!backend->transport)
        error_set(error, ERROR_UNSUPPORTED,
                  "this build lacks the back end '%s'; build it where CMake finds %s",
                  backend->name, backend->library);
    else if (backend->needs_gpu && hardware->device->class->host_memory)
        error_set(error, ERROR_UNSUPPORTED, "the back end '%s' needs a GPU", backend->name);
    else
        return backend->transport;
    return NULL;
}

static bool check_room(const Hardware *hardware, int64_t bytes, int64_t *room, GError **error)
{
    Device *device = hardware->device;
    int64_t free_bytes = 0;
    if (!device->class->free_bytes(device, &free_bytes, error))
        return false;
    *room = (int64_t)((double)free_bytes * (1 - RESERVED_FRACTION) / device->sharers);
    if (bytes <= *room)
        return true;
    g_autofree char *needed = bytes_format(bytes);
    g_autofree char *available = bytes_format(*room);
    return error_false(error, ERROR_UNSUPPORTED,
                       "it does not fit in memory: each rank needs %s and has %s", needed,
                       available);
}

static bool allocate_arena(Hardware *hardware, int64_t bytes, GError **error)
{
    hardware->arena = hardware->device->class->allocate(hardware->device, (size_t)bytes, error);
    if (!hardware->arena) {
        g_autofree char *needed = bytes_format(bytes);
        g_prefix_error(error, "it does not fit in memory: each rank needs %s: ", needed);
        return false;
    }
    hardware->arena_bytes = bytes;
    return true;
}

static bool replace_arena(Hardware *hardware, const Need *need, bool registrable, GError **error)
{
    int64_t bytes = (need->bytes + ARENA_GRAIN - 1) / ARENA_GRAIN * ARENA_GRAIN;
    world_barrier(); /* free memory is read when every sharer has let go */
    int64_t room = 0;
    if (!world_agree(check_room(hardware, bytes + need->spare, &room, error), error))
        return false;
    hardware->room = world_minimum(room);
    hardware->device->registrable = registrable;
    if (world_agree(allocate_arena(hardware, bytes, error), error))
        return true;
    hardware_release_arena(hardware);
    return false;
}

static bool attach(Hardware *hardware, Link *link, GError **error)
{
    if (link->attached || !link->class->attach)
        return true;
    link->attached = true;
    bool ok =
        link->class->attach(link->transport, hardware->arena, (size_t)hardware->arena_bytes, error);
    if (world_agree(ok, error))
        return true;
    detach(link);
    return false;
}

static Link *find_link(Hardware *hardware, const Need *need)
{
    const TransportOptions *wanted = &need->options;
    for (guint i = 0; i < hardware->links->len; i++) {
        Link *link = hardware->links->pdata[i];
        const TransportOptions *own = &link->options;
        if (link->class == need->transport && g_strcmp0(own->layer, wanted->layer) == 0 &&
            own->max_ctas == wanted->max_ctas && own->registration == wanted->registration &&
            own->copy_engines == wanted->copy_engines &&
            own->grouping.size == wanted->grouping.size &&
            own->grouping.stride == wanted->grouping.stride)
            return link;
    }
    Link *link = g_new(Link, 1);
    *link = (Link){.class = need->transport, .options = *wanted};
    g_ptr_array_add(hardware->links, link);
    return link;
}

static bool open_link(Hardware *hardware, Link *link, GError **error)
{
    if (!link->transport && !link->refusal) {
        link->transport = link->class->open(hardware->device, &link->options, &link->refusal);
        if (!world_agree(link->transport != NULL, &link->refusal) && link->transport)
            link->class->close(g_steal_pointer(&link->transport), true);
    }
    if (link->refusal)
        g_propagate_error(error, g_error_copy(link->refusal));
    return link->transport != NULL;
}

/* A transport is opened after the old arena has gone, and before free memory is read. */
bool hardware_provide(Hardware *hardware, const Need *need, Transport **transport, GError **error)
{
    Link *link = need->transport ? find_link(hardware, need) : NULL;
    bool registrable = need->options.registration != REGISTER_NONE;
    bool fits = need->bytes <= hardware->arena_bytes &&
                hardware->arena_bytes + need->spare <= hardware->room &&
                registrable == hardware->device->registrable;
    if (!fits && hardware->arena)
        hardware_release_arena(hardware);
    if ((link && !open_link(hardware, link, error)) ||
        (!fits && !replace_arena(hardware, need, registrable, error)) ||
        (link && !attach(hardware, link, error)))
        return false;
    *transport = link ? link->transport : NULL;
    return true;
}
