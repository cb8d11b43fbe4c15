/* What one source asks for: the command line, a DDLB configuration or a CloudAI test. Values stay
 * interned text until they are used, and each remembers its origin for messages. */
#pragma once

#include "runner/config/document.h"
#include "runner/config/run_options.h"

typedef struct {
    const char *name;   /* of an option, without dashes, or of an environment variable */
    const char *origin; /* "--dtype", or "FILE:LINE: dtype" */
    GPtrArray *values;  /* at least one text; shared, and never changed */
} Setting;

typedef struct {
    const char *id;           /* what --test selects: a test's id, or a JSON file's path */
    bool is_cloudai_test;     /* its id is stored with its cases */
    const char *default_impl; /* for GEMMs, where the format has a default of its own */
    int64_t group_span;       /* of a workload's: the ranks that its groups need; else 0 */
    GArray *settings;         /* Setting */
    GArray *variables;        /* Setting, in the order of the file; several values are a sweep */
    GArray *node_counts;      /* int64_t: a scenario's num_nodes, or none */
} Request;

Request *request_new(void);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* An array that frees its Requests. */
GPtrArray *requests_new(void);

Request *request_from_options(const Options *options, GError **error);

/* Replaces the request's settings and variables with those that `other` has. */
void request_override(Request *request, const Request *other);

/* These act on an array of Setting. Putting one replaces any of that name, and shares its values.
 */
const Setting *settings_find(const GArray *settings, const char *name);
void settings_put(GArray *settings, const Setting *setting);
void settings_put_text(GArray *settings, const char *name, const char *origin, const char *text);

/* Whether two settings have the same values. */
bool setting_equal(const Setting *a, const Setting *b);
#define setting_value(setting, index) ((const char *)(setting)->values->pdata[index])

/* Reads `key` of one of the document's objects as a Setting of that name, whose values the caller
 * releases. `takes` is as in OptionSpec. */
bool setting_read(const ConfigFile *document, json_t *object, const char *key, unsigned takes,
                  Setting *setting, GError **error);

/* Sets the option that a configuration's key stands for: its name with underscores, or DDLB's
 * barrier_at_each_iteration. */
bool request_read_key(Request *request, const ConfigFile *document, json_t *object, const char *key,
                      GError **error);

/* Sets a flag. `validate` is kept as the opposite of `no-validate`. */
void request_set_flag(Request *request, const char *name, const char *origin, bool value);

/* For reading values. What was not given is NULL or false. */
const Setting *request_find(const Request *request, const char *name);
const char *request_text(const Request *request, const char *name);
bool request_flag(const Request *request, const char *name);

/* These fall back on the option's default. The request may be NULL. */
const Setting *request_or_usual(const Request *request, const char *name);
double request_number(const Request *request, const char *name);

/* For a limit below the option's own. Leaves `*value` alone if it was not given. */
bool request_at_most(const Request *request, const char *name, int64_t most, int64_t *value,
                     GError **error);

/* Puts the setting's origin, if there is a setting, before the error's message. */
void setting_blame(const Setting *setting, GError **error);
#define error_blame(error, setting) (setting_blame(setting, error), false)
