/* What NCCL says about itself under NCCL_DEBUG=INFO. Pure: the caller supplies the lines, of one
 * rank or of many. A launcher's prefix or a timestamp before a line does not matter. */
#pragma once

#include "store/model/run.h"

typedef enum {
    NCCL_LINE_FOREIGN, /* not NCCL's, or the rest of a message of several lines */
    NCCL_LINE_VERSION,
    NCCL_LINE_WARN,
    NCCL_LINE_INFO, /* and TRACE */
} NcclLine;

/* What an option asks of NCCL, which falls back in silence. */
#define NCCL_EFFECT_MNNVL "NVLink between hosts" /* since it was last asked about */
#define NCCL_EFFECT_REGISTERED "registered buffers"
#define NCCL_EFFECT_SYMMETRIC "symmetric kernels"
#define NCCL_EFFECT_COPY_ENGINES "copy engines"

typedef struct NcclLog NcclLog;

NcclLog *nccl_log_new(void);
void nccl_log_free(NcclLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NcclLog, nccl_log_free)

/* Takes note of one line of valid UTF-8, without its line end. */
NcclLine nccl_log_read(NcclLog *log, const char *line);

/* Appends the Facts about the set-up that the lines so far prove, with no scope set. */
void nccl_log_describe(const NcclLog *log, GArray *facts);

/* Whether the operations whose choices have not been taken had that NCCL_EFFECT. */
bool nccl_log_confirm(NcclLog *log, const char *effect);

/* Appends the Facts about the operations and communicators logged since the last call. */
void nccl_log_take_choices(NcclLog *log, GArray *facts);

/* The text of the last NCCL WARN line, or NULL. Valid until the next line is read. */
const char *nccl_log_last_warning(const NcclLog *log);
