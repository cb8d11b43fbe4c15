#include "store/commands/command.h"
#include "store/formats/export/csv_writer.h"
#include "store/formats/traffic/traffic.h"

#include <stdlib.h>

static void print_messages(const GArray *messages)
{
    bool has_strides = false;
    for (guint i = 0; i < messages->len; i++)
        has_strides |= message_at(messages, i)->stride > 1;
    CsvWriter writer = {.stream = stdout};
    csv_write_texts(&writer, NAMES("primitive", "dtype", "ranks", "bytes", "count",
                                   has_strides ? "stride" : NULL));
    csv_end_row(&writer);
    for (guint i = 0; i < messages->len; i++) {
        const Message *message = message_at(messages, i);
        char count[G_ASCII_DTOSTR_BUF_SIZE];
        csv_write_texts(&writer, NAMES(message->primitive, message->dtype));
        csv_write_integer(&writer, message->ranks);
        csv_write_integer(&writer, message->bytes);
        csv_write_text(&writer, g_ascii_formatd(count, sizeof count, "%.10g", message->count));
        if (has_strides)
            csv_write_integer(&writer, message->stride);
        csv_end_row(&writer);
    }
}

static int run_workload(const Options *options, GError **error)
{
    int64_t steps = options_integer(options, "steps");
    const char *const *paths = command_inputs(options, error);
    if (!paths)
        return EXIT_BAD_INPUT;
    g_autoptr(Dataset) notes = dataset_new();
    g_autoptr(GArray) messages = traffic_read(paths, steps, notes->warnings, error);
    if (!messages)
        return EXIT_BAD_INPUT;
    command_print_warnings(notes);
    print_messages(messages);
    return EXIT_SUCCESS;
}

static const OptionSpec workload_options[] = {
    {"steps", 0, "N", "How many steps an input holds that does not mark them",
     WHOLE_NUMBER(1, G_MAXINT)},
    {0},
};

const Command workload_command = {
    .spec.purpose = "List the collectives of one step of a job",
    .spec.name = "ddlb-store workload",
    .spec.arguments = "WORKLOAD...",
    .spec.summary = "Prints, as CSV, the collectives that one rank takes part in during one step. "
                    "A WORKLOAD is a PyTorch profiler trace, a log with NCCL's COLL lines, a "
                    "folder of either, or that CSV.",
    .spec.examples = "Examples:\n  ddlb-store workload rank0.pt.trace.json.gz > job.csv\n  "
                     "ddlb-store workload --steps 100 job.log\n",
    .spec.options = (const OptionSpec *const[]){workload_options, NULL},
    .run = run_workload,
};
