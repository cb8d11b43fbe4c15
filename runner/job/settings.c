#include "runner/job/settings.h"

#include "runner/plan/names.h"
#include "store/base/text.h"
#include "store/base/units.h"
#include "store/workload/known_facts.h"

#include <string.h>

#define LONGEST_SOAK_DAYS 14

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool read_device(JobSettings *settings, const Request *job, GError **error)
{
    static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
    const Setting *setting = request_find(job, "device");
    const char *typed = setting ? setting_value(setting, 0) : variable("DDLB_DEVICE");
    settings->device_origin = setting ? setting->origin : intern("DDLB_DEVICE");
    int index = typed ? name_find("device", typed, devices, error) : 0;
    if (index < 0) {
        g_prefix_error(error, "%s: ", settings->device_origin);
        return false;
    }
    settings->device = intern(devices[index]);
    return true;
}

static bool read_soak(JobSettings *settings, const Options *options, GError **error)
{
    const char *text = options_value(options, "soak");
    if (!text)
        return true;
    if (!span_parse(text, &settings->soak_seconds, error)) {
        g_prefix_error(error, "--soak: ");
        return false;
    }
    if (settings->soak_seconds < 1 || settings->soak_seconds > LONGEST_SOAK_DAYS * 86400)
        return error_false(error, ERROR_INPUT, "--soak takes from 1s to %dd", LONGEST_SOAK_DAYS);
    for (const char *const *name = NAMES("no-validate", "rounds"); *name; name++)
        if (options_given(options, *name))
            return error_false(
                error, ERROR_INPUT,
                "--soak checks every result until its time is up, so it takes no --%s", *name);
    settings->rounds = 1;
    return true;
}

static bool read_names(JobSettings *settings, const Request *job, GError **error)
{
    const Setting *run = request_find(job, "run");
    if (run) {
        settings->run_name = name_parse(run->origin, setting_value(run, 0), error);
        if (!settings->run_name)
            return false;
    }

    const Setting *labels = request_find(job, "label");
    for (guint i = 0; labels && i < labels->values->len; i++) {
        Label label;
        if (!label_parse(setting_value(labels, i), &label, error))
            return false;
        g_array_append_val(settings->labels, label);
    }

    const Setting *cluster = request_find(job, "cluster");
    settings->cluster = cluster ? name_parse(cluster->origin, setting_value(cluster, 0), error)
                                : cluster_of_job(error);
    return settings->cluster != NULL;
}

static bool read_mode(JobSettings *settings, const Request *job, GError **error)
{
    settings->resume = request_flag(job, "resume");
    bool keeps = settings->resume || request_flag(job, "append");
    bool replaces = request_flag(job, "force");
    if (keeps && replaces)
        return error_false(error, ERROR_INPUT,
                           "--force replaces the output and --%s keeps it; give only one",
                           settings->resume ? "resume" : "append");
    settings->mode = replaces ? RECORD_REPLACE : keeps ? RECORD_KEEP : RECORD_NEW;

    bool stamped_name = settings->run_name && strstr(settings->run_name, TIMESTAMP);
    if (settings->resume && (stamped_name || strstr(settings->output, TIMESTAMP)))
        return error_false(error, ERROR_INPUT,
                           "--resume could never find '%s' again, because " TIMESTAMP
                           " changes; give %s a fixed name",
                           stamped_name ? settings->run_name : settings->output,
                           stamped_name ? "--run" : "-o");
    return true;
}

bool job_settings_read(JobSettings *settings, const Request *job, const Options *options,
                       GError **error)
{
    const char *output = request_text(job, "output");
    output = output ? output : variable(OUTPUT_VARIABLE);
    *settings = (JobSettings){
        .rounds = (int64_t)request_number(job, "rounds"),
        .retakes = (int64_t)request_number(job, "retakes"),
        .share_gpu = request_flag(job, "share-gpu"),
        .timeout_seconds = request_number(job, "timeout"),
        .check = options_given(options, "check"),
        .scan = options_given(options, "scan") || options_given(options, "all-pairs"),
        .output = output ? output : "ddlb-" TIMESTAMP ".h5",
        .output_csv = request_text(job, "output-csv"),
        .trace = request_text(job, "trace"),
        .labels = g_array_new(FALSE, FALSE, sizeof(Label)),
    };
    if (!settings->scan && options_given(options, "topology"))
        return error_false(error, ERROR_INPUT, "--topology goes with --scan");
    return read_device(settings, job, error) && read_soak(settings, options, error) &&
           read_names(settings, job, error) && read_mode(settings, job, error);
}

void job_settings_clear(JobSettings *settings)
{
    g_clear_pointer(&settings->labels, g_array_unref);
}

const char *timestamp_expand(const char *text, int64_t instant)
{
    if (!text)
        return NULL;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(instant / G_USEC_PER_SEC);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%d_%H%M%S");
    g_autoptr(GString) expanded = g_string_new(text);
    g_string_replace(expanded, TIMESTAMP, stamp, 0);
    return intern(expanded->str);
}
