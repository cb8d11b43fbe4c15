#include "store/file/store_extras.h"

#include "store/file/layout.h"

typedef struct {
    Handle into;          /* negative while only checking */
    const char *obstacle; /* interned */
} Transfer;

static herr_t stop(Transfer *transfer, const char *name)
{
    transfer->obstacle = transfer->obstacle ? transfer->obstacle : text_intern(name);
    return -1;
}

static herr_t copy_attribute(Handle owner, const char *name, const H5A_info_t *info, void *data)
{
    Transfer *transfer = data;
    if (g_str_equal(name, VERSION_ATTRIBUTE))
        return 0;
    g_auto(Handle) old = H5Aopen(owner, name, H5P_DEFAULT);
    g_auto(Handle) stored_type = H5Aget_type(old);
    g_auto(Handle) type = H5Tcopy(stored_type);
    g_auto(Handle) space = H5Aget_space(old);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    g_autofree void *value =
        count < 0 ? NULL : g_try_malloc0_n((size_t)count + 1, H5Tget_size(type));
    if (!value || H5Tdetect_class(type, H5T_REFERENCE) != 0 ||
        (count && H5Aread(old, type, value) < 0))
        return stop(transfer, name);
    g_auto(Handle) naming = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    g_auto(Handle) new = transfer->into < 0 || H5Pset_char_encoding(naming, info->cset) < 0
                             ? H5I_INVALID_HID
                             : H5Acreate2(transfer->into, name, type, space, naming, H5P_DEFAULT);
    bool copied = transfer->into < 0 || (count ? H5Awrite(new, type, value) >= 0 : new >= 0);
    bool freed = !count || H5Dvlen_reclaim(type, space, H5P_DEFAULT, value) >= 0;
    return copied && freed ? 0 : stop(transfer, name);
}

static herr_t copy_attributes(Handle old_file, const char *name, Transfer *transfer)
{
    g_auto(Handle) old = H5Oopen(old_file, name, H5P_DEFAULT);
    g_auto(Handle) new =
        transfer->into < 0 ? H5I_INVALID_HID : H5Oopen(transfer->into, name, H5P_DEFAULT);
    Transfer own = {new, NULL};
    if (H5Aiterate2(old, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &own) >= 0)
        return 0;
    return stop(transfer, own.obstacle ? own.obstacle : name);
}

static const StoredTable *find_table(const char *name)
{
    for (const StoredTable *const *table = store_tables; *table; table++)
        if (g_str_equal((*table)->name, name))
            return *table;
    return NULL;
}

static bool has_own_columns(Handle file, const StoredTable *table)
{
    g_auto(Handle) array = H5Dopen2(file, table->name, H5P_DEFAULT);
    g_auto(Handle) type = H5Dget_type(array);
    int ours = 0;
    for (size_t i = 0; i < table->column_count; i++)
        ours += !table_lacks_column(table, type, i);
    return H5Tget_nmembers(type) > ours;
}

static herr_t copy_link(Handle old_file, const char *name, const H5L_info_t *link, void *data)
{
    Transfer *transfer = data;
    const StoredTable *table = find_table(name);
    if (table && has_own_columns(old_file, table)) {
        g_autofree char *column = g_strconcat(name, " (a column)", NULL);
        return stop(transfer, column);
    }
    if (table || g_str_equal(name, SAMPLES_ARRAY))
        return copy_attributes(old_file, name, transfer);
    if (transfer->into < 0)
        return 0;

    g_auto(Handle) how = H5Pcreate(H5P_OBJECT_COPY);
    herr_t status = H5Pset_copy_object(how, H5O_COPY_EXPAND_REFERENCE_FLAG);
    if (status >= 0 && link->type == H5L_TYPE_HARD)
        status = H5Ocopy(old_file, name, transfer->into, name, how, H5P_DEFAULT);
    else if (status >= 0)
        status = H5Lcopy(old_file, name, transfer->into, name, H5P_DEFAULT, H5P_DEFAULT);
    return status < 0 ? stop(transfer, name) : 0;
}

bool store_extras_copy(const char *old_path, Handle file, GError **error)
{
    g_auto(Handle) old = hdf5_open(old_path);
    Transfer transfer = {file, NULL};
    if (old < 0)
        return error_false(error, ERROR_SYSTEM, "it can no longer be opened");
    if (copy_attributes(old, "/", &transfer) >= 0 &&
        H5Literate(old, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_link, &transfer) >= 0)
        return true;
    return error_false(
        error, ERROR_INPUT,
        "it would lose '%s', which another tool added; move that to a file of its own",
        transfer.obstacle ? transfer.obstacle : "something");
}
