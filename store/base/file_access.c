#include "store/base/file_access.h"

#include <errno.h>
#include <glib.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define POSIX_LIST "system.posix_acl_access"
#define NFS_LIST "system.nfs4_acl"

typedef struct posix_acl_xattr_header ListHeader;
typedef struct posix_acl_xattr_entry ListEntry;

static int compare_entries(gconstpointer first, gconstpointer second)
{
    const ListEntry *a = first;
    const ListEntry *b = second;
    return a->e_tag != b->e_tag ? a->e_tag - b->e_tag : (a->e_id > b->e_id) - (a->e_id < b->e_id);
}

/* Gives the rights of the entry for the file's owner or group to a named one. */
static ListEntry *name_entry(GArray *entries, __u16 own_tag, __u16 named_tag, __u32 id)
{
    ListEntry named = {named_tag, 0, id};
    for (guint i = entries->len; i-- > 0;) {
        const ListEntry *entry = &g_array_index(entries, ListEntry, i);
        named.e_perm |= entry->e_tag == own_tag ? entry->e_perm : 0;
        if (compare_entries(entry, &named) == 0)
            g_array_remove_index(entries, i);
    }
    g_array_append_val(entries, named);
    g_array_sort(entries, compare_entries);
    ListEntry *own = (ListEntry *)(void *)entries->data;
    while (own->e_tag != own_tag)
        own++;
    return own;
}

static bool set_posix_list(int descriptor, char *list, size_t size, const struct stat *old,
                           const struct stat *new)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(ListEntry));
    g_array_append_vals(entries, list + sizeof(ListHeader),
                        (guint)((size - sizeof(ListHeader)) / sizeof(ListEntry)));
    if (new->st_uid != old->st_uid)
        name_entry(entries, ACL_USER_OBJ, ACL_USER, old->st_uid);
    if (new->st_gid != old->st_gid)
        name_entry(entries, ACL_GROUP_OBJ, ACL_GROUP, old->st_gid)->e_perm = old->st_mode & S_IRWXO;
    memcpy(list + sizeof(ListHeader), entries->data, entries->len * sizeof(ListEntry));
    return fsetxattr(descriptor, POSIX_LIST, list,
                     sizeof(ListHeader) + entries->len * sizeof(ListEntry), 0) == 0;
}

bool file_access_copy(const char *model, int descriptor)
{
    struct stat old;
    struct stat new;
    if (stat(model, &old) != 0)
        return false;
    if (fchown(descriptor, old.st_uid, old.st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, old.st_gid) != 0)
        g_debug("'%s' cannot keep its group", model);
    if (fstat(descriptor, &new) != 0)
        return false;

    g_autofree char *list = g_malloc(XATTR_SIZE_MAX + 2 * sizeof(ListEntry));
    ssize_t size = getxattr(model, POSIX_LIST, list, XATTR_SIZE_MAX);
    if (size > (ssize_t)sizeof(ListHeader))
        return set_posix_list(descriptor, list, (size_t)size, &old, &new);
    if (new.st_gid != old.st_gid && (old.st_mode & S_IRWXG) >> 3 != (old.st_mode & S_IRWXO)) {
        errno = EPERM;
        return false;
    }
    /* The folder may have given the new file a list. */
    if ((fgetxattr(descriptor, POSIX_LIST, NULL, 0) > 0 &&
         fremovexattr(descriptor, POSIX_LIST) != 0) ||
        fchmod(descriptor, old.st_mode & ACCESSPERMS) != 0)
        return false;
    size = getxattr(model, NFS_LIST, list, XATTR_SIZE_MAX);
    return size <= 0 || fsetxattr(descriptor, NFS_LIST, list, (size_t)size, 0) == 0;
}
