#include "runner/drivers/system_files.h"

#include "store/base/text.h"

char *system_read(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

GStrv system_list(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

bool system_has(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

char *system_field(const char *text, const char *key)
{
    g_autofree char *pattern = g_strdup_printf("^%s[ \t]*[:=][ \t\"]*(.*?)[ \t\"]*$", key);
    g_autoptr(GRegex) field = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(field, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}
