#include "runner/adapters/worker.h"

#include "runner/drivers/clock.h"
#include "runner/drivers/share.h"
#include "store/base/program.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#define TICK_MILLISECONDS 50
#define SECONDS_AFTER_ALARM 1.0
#define LEAST_SECONDS_TO_START 120.0
#define LINES_IN_A_REASON 3
#define RANKS_IN_A_REASON 3

/* The more likely to be the cause of the others, the later. */
typedef enum { CHILD_NONE, CHILD_STUCK, CHILD_UNSUPPORTED, CHILD_RAISED, CHILD_DIED } ChildFault;

static void report(const Worker *worker, const char *stage)
{
    worker->settings->on_progress(stage, worker->settings->progress_data);
}

/* The watchdog hears that we move, since a hang here costs only the case. */
static ChildFault await(Worker *worker, const char *stage, double patience, json_t **answer)
{
    bool has_heard_alarm = false;
    for (int64_t start = clock_now();; report(worker, stage)) {
        Reply reply = interpreter_receive(worker->interpreter, TICK_MILLISECONDS, answer);
        if (reply == REPLY_DIED)
            return CHILD_DIED;
        if (reply == REPLY_CAME && json_object_get(*answer, "still_working")) {
            g_clear_pointer(answer, json_decref);
            start = has_heard_alarm ? start : clock_now();
        } else if (reply == REPLY_CAME) {
            return json_object_get(*answer, "unsupported") ? CHILD_UNSUPPORTED
                   : json_object_get(*answer, "raised")    ? CHILD_RAISED
                                                           : CHILD_NONE;
        } else if (!has_heard_alarm && world_alarm_rings()) {
            has_heard_alarm = true;
            patience = clock_seconds_since(start) + SECONDS_AFTER_ALARM;
        } else if (clock_seconds_since(start) > patience) {
            return CHILD_STUCK;
        }
    }
}

/* Its last lines; or for one that is stuck, the innermost calls, which Python prints first. */
static char *last_words(Worker *worker, ChildFault fault)
{
    if (fault == CHILD_STUCK) {
        g_ptr_array_unref(interpreter_take_output(worker->interpreter));
        interpreter_show_stack(worker->interpreter);
    }
    g_autoptr(GPtrArray) lines = interpreter_take_output(worker->interpreter);
    guint unwanted =
        fault == CHILD_STUCK ? MIN(lines->len, 1) : lines->len - MIN(lines->len, LINES_IN_A_REASON);
    g_ptr_array_remove_range(lines, 0, unwanted);
    g_ptr_array_set_size(lines, (int)MIN(lines->len, LINES_IN_A_REASON));
    for (guint i = 0; i < lines->len; i++)
        g_strchug(lines->pdata[i]);
    return texts_join(lines, " | ");
}

static char *describe(Worker *worker, ChildFault fault, const char *stage, const json_t *answer)
{
    const char *said = json_string_value(
        json_object_get(answer, fault == CHILD_RAISED ? "raised" : "unsupported"));
    if (fault == CHILD_UNSUPPORTED || json_object_get(answer, "is_plain"))
        return g_strdup(said);
    g_autofree char *what = fault == CHILD_DIED ? interpreter_describe_death(worker->interpreter)
                                                : g_strdup(said ? "failed" : "hung");
    g_autofree char *words = said ? g_strdup(said) : last_words(worker, fault);
    return g_strdup_printf("Python %s in the stage '%s'%s%s", what, stage, *words ? ": " : "",
                           words);
}

/* Names the first rank with each of the texts. A hang looks alike to its cause and its victims. */
static char *join_accounts(const char *own, bool names_ranks)
{
    g_auto(GStrv) all = share_all_texts(own);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GString *text = g_string_new(NULL);
    for (int rank = 0; all[rank] && g_hash_table_size(seen) < RANKS_IN_A_REASON; rank++) {
        if (!*all[rank] || !g_hash_table_add(seen, all[rank]))
            continue;
        g_string_append(text, text->len ? "; " : "");
        if (names_ranks)
            g_string_append_printf(text, "rank %d: ", rank);
        g_string_append(text, all[rank]);
    }
    return g_string_free(text, FALSE);
}

static void fail_together(Worker *worker, ChildFault fault, const char *stage, const json_t *answer,
                          GError **error)
{
    world_clear_alarms();
    ChildFault worst = (ChildFault)-world_minimum(-(int64_t)fault);
    g_autofree char *own = fault == worst ? describe(worker, fault, stage, answer) : g_strdup("");
    bool is_everywhere = !world_any(fault != worst);
    bool is_plain = !world_any(worst != CHILD_UNSUPPORTED && !json_object_get(answer, "is_plain"));
    g_autofree char *reason = join_accounts(own, !is_everywhere || !is_plain);
    error_set(error, worst == CHILD_UNSUPPORTED ? ERROR_UNSUPPORTED : ERROR_INPUT, "%s", reason);
    if (worst != CHILD_UNSUPPORTED || !is_everywhere)
        interpreter_stop(g_steal_pointer(&worker->interpreter), false);
}

static json_t *ask(Worker *worker, const char *stage, json_t *request, double patience,
                   GError **error)
{
    interpreter_send(worker->interpreter, request);
    g_autoptr(json_t) answer = NULL;
    ChildFault fault = await(worker, stage, patience, &answer);
    report(worker, stage);
    if (fault != CHILD_NONE)
        world_raise_alarm();
    if (!world_any(fault != CHILD_NONE))
        return g_steal_pointer(&answer);
    fail_together(worker, fault, stage, answer, error);
    return NULL;
}

json_t *worker_ask(Worker *worker, const char *stage, json_t *request, GError **error)
{
    report(worker, stage);
    return ask(worker, stage, request, worker->settings->patience_seconds, error);
}

/* Zero if there is none, which the framework will then refuse. */
static int free_port(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = probe >= 0 && bind(probe, (struct sockaddr *)&address, size) == 0 &&
              getsockname(probe, (struct sockaddr *)&address, &size) == 0;
    close(probe);
    return ok ? ntohs(address.sin_port) : 0;
}

static void set_number(char ***environment, const char *name, int number)
{
    g_autofree char *text = g_strdup_printf("%d", number);
    *environment = g_environ_setenv(*environment, name, text, TRUE);
}

/* Each group is a world of its own, which meets at its first rank. */
static void set_meeting_place(const Worker *worker, char ***environment)
{
    bool is_local = world_placement().nodes == 1;
    g_autofree char *own = g_strdup_printf("%d %d %s", free_port(), free_port(),
                                           is_local ? "127.0.0.1" : g_get_host_name());
    g_auto(GStrv) places = share_all_texts(own);
    int first =
        world_rank() - grouping_rank(worker->grouping, world_rank()) * worker->grouping.stride;
    g_auto(GStrv) place = g_strsplit(places[first], " ", 3);
    *environment = g_environ_setenv(*environment, "MASTER_PORT", place[0], TRUE);
    *environment = g_environ_setenv(*environment, "MASTER_ADDR", place[2], TRUE);
    *environment = g_environ_setenv(*environment, "DDLB_SPARE_PORT", place[1], TRUE);
    if (is_local)
        *environment = g_environ_setenv(*environment, "GLOO_SOCKET_IFNAME", "lo", FALSE);
}

/* Frameworks take LOCAL_RANK for the GPU's number. So the child sees the GPUs of its host's ranks
 * in their order; or only its own, as local rank 0, if it cannot see the others. */
static void set_local_rank(Worker *worker, char ***environment)
{
    const Device *device = worker->settings->device;
    Placement placement = world_placement();
    if (device->uuid) {
        char own[64] = {0};
        g_strlcpy(own, device->uuid, sizeof own);
        g_autoptr(GArray) all = world_gather_on_host(own, sizeof own);
        bool sees_all = !world_any(device->visible < placement.local_size || device->sharers > 1);
        g_autoptr(GString) list = g_string_new(sees_all ? NULL : own);
        for (guint i = 0; sees_all && i < all->len; i++)
            g_string_append_printf(list, "%s%s", i ? "," : "", all->data + i * sizeof own);
        *environment = g_environ_setenv(*environment, "CUDA_VISIBLE_DEVICES", list->str, TRUE);
        placement.local_rank = sees_all ? placement.local_rank : 0;
        placement.local_size = sees_all ? placement.local_size : 1;
    }
    worker->device_index = device->uuid ? placement.local_rank : device->index;
    set_number(environment, "LOCAL_RANK", placement.local_rank);
    set_number(environment, "LOCAL_WORLD_SIZE", placement.local_size);
}

static GStrv make_environment(Worker *worker)
{
    GStrv environment = g_get_environ();
    /* With the first two it would join MPI in our place, and the third is our own tap. */
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple("^(PMIX_|PMI_(FD|PORT)$|NCCL_DEBUG)", *name, G_REGEX_RAW, 0))
            environment = g_environ_unsetenv(environment, *name);
    environment = g_environ_setenv(environment, "NCCL_DEBUG", "WARN", TRUE);
    environment =
        g_environ_setenv(environment, "OMP_NUM_THREADS", worker->settings->threads, FALSE);
    set_number(&environment, "RANK", grouping_rank(worker->grouping, world_rank()));
    set_number(&environment, "WORLD_SIZE", worker->grouping.size);
    set_local_rank(worker, &environment);
    set_meeting_place(worker, &environment);
    return environment;
}

bool worker_open(Worker *worker, const char *primitive, GArray *facts, GError **error)
{
    if (worker->interpreter)
        return true;
    const WorkerSettings *settings = worker->settings;
    g_auto(GStrv) environment = make_environment(worker);
    worker->interpreter = interpreter_start(settings->python, environment, error);
    if (!world_agree(worker->interpreter != NULL, error)) {
        if (worker->interpreter)
            interpreter_stop(g_steal_pointer(&worker->interpreter), false);
        return false;
    }
    json_t *request =
        json_pack("{s:s, s:s, s:s?, s:s, s:s, s:i}", "do", "open", "name", worker->name, "file",
                  worker->file, "primitive", primitive, "device", settings->device->class->name,
                  "device_index", worker->device_index);
    g_autoptr(json_t) answer = ask(worker, "starting Python", request,
                                   MAX(settings->patience_seconds, LEAST_SECONDS_TO_START), error);
    if (!answer && worker->interpreter)
        interpreter_stop(g_steal_pointer(&worker->interpreter), false);
    json_t *versions = facts ? json_object_get(answer, "facts") : NULL;
    for (void *at = json_object_iter(versions); at; at = json_object_iter_next(versions, at)) {
        Fact fact = fact_new(FACT_OBSERVED, intern(json_object_iter_key(at)),
                             json_string_value(json_object_iter_value(at)));
        g_array_append_val(facts, fact);
    }
    return answer != NULL;
}

void worker_close(Worker *worker)
{
    if (worker->interpreter)
        interpreter_stop(g_steal_pointer(&worker->interpreter), true);
}

void worker_echo(const Worker *worker)
{
    g_autoptr(GPtrArray) lines = interpreter_take_output(worker->interpreter);
    for (guint i = 0; world_rank() == 0 && i < lines->len; i++)
        program_say("%s: %s", worker->name, (const char *)lines->pdata[i]);
}
