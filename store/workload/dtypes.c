#include "store/workload/dtypes.h"

#include "store/base/text.h"
#include "store/base/units.h"

static const struct {
    const char *name;
    int64_t bytes;
    const char *spellings; /* squeezed, between spaces */
} types[] = {
    {"float32", 4, " float32 float single fp32 f32 mpifloat "},
    {"float16", 2, " float16 half fp16 f16 "},
    {"bfloat16", 2, " bfloat16 bf16 "},
    {"float64", 8, " float64 double fp64 f64 mpidouble "},
    {"tf32", 4, " tf32 tfloat32 "},
    {"float8_e4m3", 1, " float8e4m3 float8e4m3fn f8e4m3 fp8e4m3 e4m3 "},
    {"float8_e5m2", 1, " float8e5m2 f8e5m2 fp8e5m2 e5m2 "},
    {"int8", 1, " int8 char mpichar "},
    {"uint8", 1, " uint8 "},
    {"int32", 4, " int32 int mpiint "},
    {"uint32", 4, " uint32 "},
    {"int64", 8, " int64 "},
    {"uint64", 8, " uint64 "},
};

const char *known_dtype(const char *text)
{
    g_autofree char *squeezed =
        text_squeeze(g_str_has_prefix(text, "torch.") ? text + strlen("torch.") : text);
    g_autofree char *wanted = g_strconcat(" ", squeezed, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (strstr(types[i].spellings, wanted))
            return intern(types[i].name);
    return NULL;
}

const char *dtype_of(const char *text)
{
    const char *known = text ? known_dtype(text) : NULL;
    return known ? known : text_intern(text);
}

int64_t dtype_bytes(const char *dtype)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_strcmp0(types[i].name, dtype) == 0)
            return types[i].bytes;
    return NO_VALUE;
}

int64_t dtype_product_bytes(const char *dtype)
{
    return dtype_bytes(dtype) == 1 ? 2 : dtype_bytes(dtype);
}
