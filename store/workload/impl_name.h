/* An `impl` is a name, then options: "serial;backend=mpi;order=AG_before". Nothing else looks
 * inside one. Only our own and DDLB's options mean something; any other gets what follows from its
 * primitive. An `impl` may be NULL. */
#pragma once

#include "store/model/case_key.h"

#define IMPL_GEMM "compute_only"
#define IMPL_TRANSFER "comm_only"
#define IMPL_SERIAL "serial"
#define IMPL_DDLB_PREFIX "ddlb/"
#define IMPL_PYTHON_PREFIX "py/"

/* In the last option of a row of DDLB's CSV that one of our schedules measured. */
#define IMPL_RAN_AS "ran_as="

typedef enum {
    ROLE_FOREIGN,
    ROLE_GEMM,       /* alone, so no rank waits for another */
    ROLE_TRANSFER,   /* alone */
    ROLE_SERIAL,     /* both, one after the other */
    ROLE_OVERLAPPED, /* both, by one of our schedules */
    ROLE_FRAMEWORK,  /* all that the primitive asks, by Python code or one of DDLB's classes */
} Role;

Role impl_role(const char *impl);

/* Whether measuring it takes a Python process. */
bool impl_is_python(const char *impl);

/* Where the primitive has orders: whether a rank multiplies only its own rows. */
typedef enum { ROWS_ALL, ROWS_OWN, ROWS_UNKNOWN } GemmRows;
GemmRows impl_rows(const char *impl);

/* "AG_before" or "AG_after", interned; NULL unless the primitive has orders. */
const char *case_order(const CaseKey *key);

/* The GEMM alone that does the case's multiplying; interned. */
const char *case_gemm_impl(const CaseKey *key);

/* Of one of ours or DDLB's; interned, or NULL. */
const char *impl_backend(const char *impl);

/* Without the options; interned. */
const char *impl_name(const char *impl);

/* Whether `impl` is `name` followed by any options, and whether one of them is "key=value". */
bool impl_is(const char *impl, const char *name);
bool impl_has_option(const char *impl, const char *option);

/* Whether it has the name of `wanted`, and at least its options. */
bool impl_includes(const char *impl, const char *wanted);

/* The value of one option, or NULL. The caller frees it. */
char *impl_option(const char *impl, const char *key);

/* The name and then each option; empty for NULL. */
GStrv impl_fields(const char *impl);
