#include "store/file/hdf5_access.h"

#include "store/base/file_io.h"

#include <errno.h>

#define MAX_CHUNK_BYTES ((size_t)64 << 20)
#define DEFLATE_LEVEL 1

void handle_close(Handle *handle)
{
    if (*handle >= 0)
        H5Idec_ref(*handle);
    *handle = H5I_INVALID_HID;
}

static Handle steal(Handle *handle)
{
    Handle stolen = *handle;
    *handle = H5I_INVALID_HID;
    return stolen;
}

/* HDF5 2 does not leave errno as the failed call set it, but every release quotes it. */
static _Thread_local int quoted_errno;

static herr_t note_entry(unsigned depth G_GNUC_UNUSED, const H5E_error2_t *entry,
                         void *data G_GNUC_UNUSED)
{
    const char *quote = entry->desc ? g_strrstr(entry->desc, "errno = ") : NULL;
    if (quote)
        quoted_errno = (int)g_ascii_strtoll(quote + strlen("errno = "), NULL, 10);
    return 0;
}

static herr_t note_failure(hid_t stack, void *data)
{
    int kept = errno;
    herr_t status = H5Ewalk2(stack, H5E_WALK_UPWARD, note_entry, data);
    errno = kept;
    return status;
}

void hdf5_forget_failures(void)
{
    quoted_errno = 0;
}

static Handle file_access(void)
{
    /* After a failed close, HDF5's exit handler would crash. Only the first call has an effect. */
    H5dont_atexit();
    g_auto(Handle) access = H5Pcreate(H5P_FILE_ACCESS);
    if (access < 0 || H5Eset_auto2(H5E_DEFAULT, note_failure, NULL) < 0 ||
        H5PLset_loading_state(0) < 0 || H5Pset_file_locking(access, false, true) < 0)
        return H5I_INVALID_HID;
    return steal(&access);
}

/* Without object times, equal content gives equal bytes. */
Handle hdf5_create(const char *path)
{
    g_auto(Handle) access = file_access();
    g_auto(Handle) creation = H5Pcreate(H5P_FILE_CREATE);
    if (H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) < 0 ||
        H5Pset_obj_track_times(creation, false) < 0)
        return H5I_INVALID_HID;
    return H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
}

Handle hdf5_open(const char *path)
{
    g_auto(Handle) access = file_access();
    return H5Fopen(path, H5F_ACC_RDONLY, access);
}

Handle hdf5_array_create(Handle file, const char *name, Handle type, size_t length, size_t chunk)
{
    hsize_t extent = length;
    hsize_t chunk_extent = MAX(MIN(chunk, length), 1);
    g_auto(Handle) space = H5Screate_simple(1, &extent, NULL);
    g_auto(Handle) creation = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pset_chunk(creation, 1, &chunk_extent) < 0 || H5Pset_shuffle(creation) < 0 ||
        H5Pset_deflate(creation, DEFLATE_LEVEL) < 0 || H5Pset_fletcher32(creation) < 0 ||
        H5Pset_obj_track_times(creation, false) < 0)
        return H5I_INVALID_HID;
    return H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
}

static Handle refuse_array(GError **error, ErrorCode code, const char *name, const char *problem)
{
    error_set(error, code, "its '%s' table %s", name, problem);
    return H5I_INVALID_HID;
}

static bool chunks_are_modest(Handle array, Handle creation)
{
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return true;
    g_auto(Handle) type = H5Dget_type(array);
    size_t element_size = H5Tget_size(type);
    hsize_t chunk = 0;
    return element_size && H5Pget_chunk(creation, 1, &chunk) == 1 &&
           chunk <= MAX_CHUNK_BYTES / element_size;
}

Handle hdf5_array_open(Handle file, const char *name, size_t *length, GError **error)
{
    static const char points_outside[] = "points at other data, which a store never does";
    H5L_info_t link;
    if (H5Lget_info(file, name, &link, H5P_DEFAULT) < 0)
        return refuse_array(error, ERROR_DAMAGED, name, "is missing");
    if (link.type != H5L_TYPE_HARD)
        return refuse_array(error, ERROR_INPUT, name, points_outside);

    g_auto(Handle) array = H5Dopen2(file, name, H5P_DEFAULT);
    g_auto(Handle) creation = H5Dget_create_plist(array);
    if (creation < 0)
        return refuse_array(error, ERROR_DAMAGED, name, "cannot be read");
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
        return refuse_array(error, ERROR_INPUT, name, points_outside);

    g_auto(Handle) space = H5Dget_space(array);
    hsize_t extent = 0;
    if (H5Sget_simple_extent_ndims(space) != 1 ||
        H5Sget_simple_extent_dims(space, &extent, NULL) < 0 || extent > INT64_MAX ||
        !chunks_are_modest(array, creation))
        return refuse_array(error, ERROR_DAMAGED, name, "has the wrong shape");
    *length = extent;
    return steal(&array);
}

static Handle select_range(Handle array, hsize_t start, hsize_t count)
{
    file_progress_note();
    g_auto(Handle) space = H5Dget_space(array);
    if (H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &count, NULL) < 0)
        return H5I_INVALID_HID;
    return steal(&space);
}

bool hdf5_array_write(Handle array, Handle type, size_t start, size_t count, const void *elements)
{
    g_auto(Handle) range = select_range(array, start, count);
    g_auto(Handle) memory = H5Screate_simple(1, &(hsize_t){count}, NULL);
    return H5Dwrite(array, type, memory, range, H5P_DEFAULT, elements) >= 0;
}

bool hdf5_array_read(Handle array, Handle type, size_t start, size_t count, void *elements)
{
    g_auto(Handle) range = select_range(array, start, count);
    g_auto(Handle) memory = H5Screate_simple(1, &(hsize_t){count}, NULL);
    return H5Dread(array, type, memory, range, H5P_DEFAULT, elements) >= 0;
}

bool hdf5_finish(Handle *handle)
{
    return H5Idec_ref(steal(handle)) >= 0;
}

Handle hdf5_text_type(size_t width)
{
    g_auto(Handle) type = H5Tcopy(H5T_C_S1);
    if (H5Tset_size(type, width) < 0 || H5Tset_strpad(type, H5T_STR_NULLPAD) < 0 ||
        H5Tset_cset(type, H5T_CSET_UTF8) < 0)
        return H5I_INVALID_HID;
    return steal(&type);
}

bool hdf5_write_failed(GError **error)
{
    return error_false(error, ERROR_SYSTEM, "%s", errno ? g_strerror(errno) : "HDF5 failed");
}

bool hdf5_read_failed(const char *path, GError **error)
{
    errno = quoted_errno;
    bool is_the_system = errno == ESTALE || errno == EIO;
    if (is_the_system)
        error_set_errno(error, "read", path);
    return is_the_system;
}
