#include "runner/config/workload.h"

#include "store/base/text.h"
#include "store/formats/traffic/traffic.h"
#include "store/workload/dtypes.h"

static void put_number(Request *request, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    settings_put_text(request->settings, name, "--workload", text);
}

/* A type that cannot be measured gives way to a float of its width, or of two bytes. */
static Request *request_of(const Message *message, Notes *notes)
{
    int64_t width = dtype_bytes(message->dtype);
    bool is_float = strstr(message->dtype, "float") && width > 1;
    const char *dtype = is_float     ? message->dtype
                        : width == 8 ? "float64"
                        : width == 4 ? "float32"
                                     : "float16";
    if (!is_float)
        notes_add(notes, "--workload: %s is measured as %s, with the same bytes", message->dtype,
                  dtype);
    bool is_divided =
        !g_strv_contains(NAMES("all_reduce", "broadcast", "send_recv"), message->primitive);
    int64_t unit = dtype_bytes(dtype) * (is_divided ? message->ranks : 1);
    Request *request = request_new();
    request->group_span = message->ranks * message->stride;
    settings_put_text(request->settings, "primitive", "--workload", message->primitive);
    settings_put_text(request->settings, "dtype", "--workload", dtype);
    put_number(request, "bytes", (message->bytes + unit - 1) / unit * unit);
    put_number(request, "group-size", message->ranks);
    if (message->stride > 1)
        put_number(request, "group-stride", message->stride);
    return request;
}

bool workload_requests(const Options *options, GPtrArray *tests, Notes *notes, GError **error)
{
    for (const char *const *name =
             NAMES("primitive", "bytes", "dtype", "model", "group-size", "group-stride", "scan");
         *name; name++)
        if (options_given(options, *name))
            return error_false(error, ERROR_INPUT,
                               "--workload says what to measure, so it does not take --%s", *name);
    if (*options_arguments(options))
        return error_false(error, ERROR_INPUT,
                           "--workload says what to measure, so it takes no configuration; repeat "
                           "it for more files");
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) messages =
        traffic_read(options_values(options, "workload"), 1, warnings, error);
    for (guint i = 0; i < warnings->len; i++)
        notes_add(notes, "%s", (const char *)warnings->pdata[i]);
    for (guint i = 0; messages && i < messages->len; i++) {
        const Message *message = message_at(messages, i);
        if (g_strv_contains(NAMES("all_reduce", "all_gather", "reduce_scatter", "all_to_all",
                                  "broadcast", "send_recv"),
                            message->primitive))
            g_ptr_array_add(tests, request_of(message, notes));
        else
            notes_add(notes, "--workload: %s is unsupported, and is not measured",
                      message->primitive);
    }
    return messages != NULL;
}
