/* The types of element, and other programs' names for them. Every text is interned. */
#pragma once

#include <stdint.h>

/* Ours for "half", "fp16", "torch.float16" or "MPI_FLOAT"; or NULL. */
const char *known_dtype(const char *text);

/* The known_dtype, or else the text itself. NULL only for NULL or empty text. */
const char *dtype_of(const char *text);

/* Of one element, or NO_VALUE. */
int64_t dtype_bytes(const char *dtype);

/* Of one element of a GEMM's result, which is never narrower than 16 bits. */
int64_t dtype_product_bytes(const char *dtype);
