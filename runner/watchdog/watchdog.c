#include "runner/watchdog/watchdog.h"

#include "runner/drivers/share.h"
#include "runner/drivers/world.h"
#include "runner/output/progress.h"
#include "runner/watchdog/signals.h"
#include "runner/watchdog/stall.h"
#include "store/base/file_io.h"
#include "store/base/program.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#define LONGEST_HEARTBEAT_SECONDS 30.0
#define SIGNAL_GRACE_SECONDS 10.0 /* for the measurement in progress to end */
#define LAST_WORDS_SECONDS 60     /* in case the file system is what hangs */

/* Where the main thread is. */
typedef struct {
    int64_t moves;
    int64_t step;
    int64_t stage_number;
    const char *stage;
    const CaseKey *key;
    int64_t round;
    Chore chore;

    int rank;
    int ranks;
    const char *folder; /* of reports */
    GuardedRun run;
} Position;

struct Watchdog {
    double timeout;
    char *output_folder;
    char *prefix; /* of the names of all watchdogs' files for this output */
    const Machine *machine;
    GThread *thread;

    GMutex mutex; /* over the rest; kept once the job is ending, which parks the main thread */
    GCond wake;
    bool stopping;
    Position position;
    GStrv hosts;
    int file_progress; /* as last seen */
};

/* The thread's own view. Its seconds leave out any time that the whole job was suspended. */
typedef struct {
    Position seen;
    double idle;
    double in_step;
    double since_heartbeat;
    double since_pulse;
    double since_signal;
    double since_report; /* negative until this rank has testified */
    double turn;         /* when, by that count, it may tell of the stall */
    bool on_record;      /* its report reached the folder */
    int64_t pulsed_moves;
    char *others_pulse;
} Watch;

static double tick_seconds(const Watchdog *watchdog)
{
    return CLAMP(watchdog->timeout / 20, 0.02, 1.0);
}

/* How long the ranks get to leave their reports. */
static double reporting_seconds(const Watchdog *watchdog)
{
    return CLAMP(watchdog->timeout / 4, 1.0, 10.0);
}

/* How soon, and how often, the ranks of a slow step tell each other that they move. */
static double pulse_seconds(const Watchdog *watchdog)
{
    return watchdog->timeout / 16;
}

static char *pulse_path(const Position *position)
{
    return g_strconcat(position->folder, ".pulse", NULL);
}

static const char *describe_place(const Position *position)
{
    const char *stage = position->chore == CHORE_SAVING ? "saving results" : position->stage;
    g_autofree char *name = position->key ? case_key_describe(position->key) : NULL;
    g_autofree char *place = name ? g_strdup_printf("stage '%s' of round %" PRId64 " of %s", stage,
                                                    position->round, name)
                                  : g_strdup_printf("stage '%s'", stage);
    return intern(place);
}

static StallReport make_report(const Watchdog *watchdog, const Position *position)
{
    g_autofree char *network = machine_network_state(watchdog->machine);
    return (StallReport){
        .rank = position->rank,
        .host = intern(world_node_name()),
        .step = position->step,
        .stage_number = position->stage_number - (position->chore == CHORE_SAVING),
        .place = describe_place(position),
        .network = intern(network),
    };
}

/* Parks the main thread for good, unless it has just moved. */
static bool begin_ending(Watchdog *watchdog, const Position *seen, bool even_if_moved)
{
    g_mutex_lock(&watchdog->mutex);
    const Position *now = &watchdog->position;
    if (even_if_moved ? now->step != seen->step || now->chore != seen->chore
                      : now->moves != seen->moves) {
        g_mutex_unlock(&watchdog->mutex);
        return false;
    }
    alarm(LAST_WORDS_SECONDS);
    progress_erase_bar();
    return true;
}

static Rescue plan_rescue(const Position *position)
{
    return (Rescue){
        .run = position->chore == CHORE_SAVING ? (GuardedRun){0} : position->run,
        .round = position->round,
        .owns_journal = position->rank == 0,
    };
}

static _Noreturn void leave(const Position *position, int status)
{
    g_autofree char *pulse = pulse_path(position);
    g_unlink(pulse);
    remove_tree(position->folder);
    _exit(status);
}

static void report_stall(Watchdog *watchdog, const Position *position, const GArray *reports)
{
    if (!begin_ending(watchdog, position, false))
        return;
    g_auto(GStrv) findings =
        stall_findings(reports, position->ranks, (const char *const *)watchdog->hosts);
    g_auto(GStrv) advice = stall_advice(reports, position->ranks);
    program_say("timeout: no progress for %g s", watchdog->timeout);
    for (char **line = findings; *line; line++)
        program_say("  %s", *line);
    for (char **line = advice; *line; line++)
        program_say("  %s", *line);

    g_autofree char *joined = g_strjoinv("; ", findings);
    g_autofree char *reason =
        g_strdup_printf("no progress for %g s: %s", watchdog->timeout, joined);
    Rescue rescue = plan_rescue(position);
    rescue.timed_out = position->key;
    rescue.reason = reason;
    rescue_results(&rescue, rescue.run.id ? "the job timed out; --resume goes on with the rest"
                                          : "the job timed out");
    leave(position, EXIT_FAILURE);
}

/* The lowest rank that testified reports, and then removes the folder. The others must wait for
 * that, since a launcher ends the whole job at the first exit. */
static void end_after_reports(Watchdog *watchdog, Watch *watch)
{
    const Position *position = &watch->seen;
    double reporting = position->ranks > 1 ? reporting_seconds(watchdog) : 0;
    bool reported = watch->on_record && !g_file_test(position->folder, G_FILE_TEST_EXISTS);
    if (reported || watch->since_report > 2 * reporting + LAST_WORDS_SECONDS)
        _exit(EXIT_FAILURE);
    /* A lower rank's report goes a moment before the folder does. */
    if (stall_lower_rank_reported(position->folder, position->rank))
        watch->turn = MAX(watch->turn, watch->since_report + reporting);
    if (watch->since_report < MAX(watch->turn, position->rank == 0 ? reporting : 2 * reporting))
        return;
    StallReport own = make_report(watchdog, position);
    g_autoptr(GArray) reports = stall_collect(position->folder, &own, position->ranks);
    report_stall(watchdog, position, reports);
}

/* A rank that is slow but moving says so in a file, for the sake of those that wait for it. */
static void send_pulse(const Watchdog *watchdog, Watch *watch)
{
    const Position *position = &watch->seen;
    bool moved = position->moves != watch->pulsed_moves || position->chore == CHORE_PRINTING;
    if (!moved || MIN(watch->in_step - watch->idle, watch->since_pulse) < pulse_seconds(watchdog))
        return;
    g_autofree char *path = pulse_path(position);
    g_free(watch->others_pulse);
    watch->others_pulse = g_uuid_string_random();
    g_file_set_contents_full(path, watch->others_pulse, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL);
    watch->pulsed_moves = position->moves;
    watch->since_pulse = 0;
}

static bool feel_pulse(Watch *watch)
{
    g_autofree char *path = pulse_path(&watch->seen);
    g_autofree char *pulse = NULL;
    if (!g_file_get_contents(path, &pulse, NULL, NULL) ||
        g_strcmp0(pulse, watch->others_pulse) == 0)
        return false;
    g_free(watch->others_pulse);
    watch->others_pulse = g_steal_pointer(&pulse);
    return true;
}

static void note_movement(Watch *watch)
{
    if (watch->since_report >= 0)
        stall_report_remove(watch->seen.folder, watch->seen.rank);
    watch->since_report = -1;
    watch->idle = 0;
}

static void check_stall(Watchdog *watchdog, Watch *watch)
{
    const Position *position = &watch->seen;
    bool has_peers = position->ranks > 1;
    if (has_peers)
        send_pulse(watchdog, watch);
    if (watch->idle < pulse_seconds(watchdog))
        return;
    if (has_peers && feel_pulse(watch)) {
        note_movement(watch);
    } else if (watch->since_report >= 0) {
        end_after_reports(watchdog, watch);
    } else if (watch->idle >= watchdog->timeout ||
               g_file_test(position->folder, G_FILE_TEST_EXISTS)) {
        StallReport own = make_report(watchdog, position);
        watch->on_record = stall_report_write(position->folder, &own);
        watch->since_report = watch->turn = 0;
    }
}

static void check_signal(Watchdog *watchdog, const Watch *watch)
{
    const Position *position = &watch->seen;
    bool is_finishing = position->step > 0 && !position->key;
    double grace = SIGNAL_GRACE_SECONDS * (position->rank == 0 ? 1 : 2);
    if (watch->since_signal < grace || is_finishing || position->chore != CHORE_NONE ||
        !begin_ending(watchdog, position, true))
        return;
    if (position->rank == 0) {
        program_say("%s: giving up on %s", signals_received(), describe_place(position));
        Rescue rescue = plan_rescue(position);
        rescue_results(&rescue, STOPPED_BY_SIGNAL);
    }
    leave(position, EXIT_STOPPED);
}

static void beat(const Watchdog *watchdog, Watch *watch)
{
    if (watch->seen.rank != 0 || watch->seen.chore == CHORE_PRINTING || watch->since_report >= 0 ||
        watch->since_heartbeat < MIN(LONGEST_HEARTBEAT_SECONDS, watchdog->timeout / 2))
        return;
    watch->since_heartbeat = 0;
    g_autofree char *spent = span_format(watch->in_step);
    g_autofree char *idle = span_format(watch->idle);
    progress_erase_bar();
    program_say("still running after %s: %s; last progress %s ago (the limit is %g s)", spent,
                describe_place(&watch->seen), idle, watchdog->timeout);
}

static void advance(Watch *watch, const Position *now, double seconds)
{
    if (now->step != watch->seen.step)
        watch->in_step = watch->since_heartbeat = 0;
    watch->idle += seconds;
    watch->in_step += seconds;
    watch->since_heartbeat += seconds;
    watch->since_pulse += seconds;
    watch->since_signal += signals_received() ? seconds : 0;
    watch->since_report += watch->since_report >= 0 ? seconds : 0;
    if (now->moves != watch->seen.moves || now->chore == CHORE_PRINTING)
        note_movement(watch);
    watch->seen = *now;
}

/* False when the watchdog is stopping. */
static bool wait_for_tick(Watchdog *watchdog, Position *position, double *seconds)
{
    gint64 start = g_get_monotonic_time();
    g_mutex_lock(&watchdog->mutex);
    if (!watchdog->stopping)
        g_cond_wait_until(&watchdog->wake, &watchdog->mutex,
                          start + (gint64)(tick_seconds(watchdog) * 1e6));
    watchdog->position.moves += watchdog->file_progress != file_progress();
    watchdog->file_progress = file_progress();
    *position = watchdog->position;
    bool stopping = watchdog->stopping;
    g_mutex_unlock(&watchdog->mutex);
    *seconds = (double)(g_get_monotonic_time() - start) / 1e6;
    return !stopping;
}

static gpointer keep_watch(gpointer data)
{
    Watchdog *watchdog = data;
    Watch watch = {.since_report = -1};
    Position position;
    for (double seconds; wait_for_tick(watchdog, &position, &seconds);) {
        /* A launcher wakes a stopped rank only to kill it, and a pulse then would be litter. */
        if (seconds > watchdog->timeout)
            watch.since_pulse = -0.75 * watchdog->timeout;
        advance(&watch, &position, MIN(seconds, 2 * tick_seconds(watchdog)));
        check_signal(watchdog, &watch);
        check_stall(watchdog, &watch);
        beat(watchdog, &watch);
    }
    note_movement(&watch);
    if (watch.others_pulse) {
        g_autofree char *pulse = pulse_path(&position);
        g_unlink(pulse);
    }
    g_free(watch.others_pulse);
    return NULL;
}

static char *name_prefix(const char *output)
{
    g_autofree char *name = g_path_get_basename(output);
    g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_MD5, name, -1);
    return g_strdup_printf(".ddlb-stall-%s-", checksum);
}

static const char *name_folder(const Watchdog *watchdog, const char *prefix, const char *identity)
{
    g_autofree char *path = g_strconcat(watchdog->output_folder, "/", prefix, identity, NULL);
    return intern(path);
}

Watchdog *watchdog_start(double timeout_seconds, const char *output, const Launcher *launcher,
                         const Machine *machine)
{
    Watchdog *watchdog = g_new0(Watchdog, 1);
    watchdog->timeout = timeout_seconds;
    watchdog->output_folder = g_path_get_dirname(output);
    watchdog->prefix = name_prefix(output);
    watchdog->machine = machine;
    g_autofree char *identity = launcher_identity(launcher);
    watchdog->position = (Position){
        .stage = "starting MPI",
        .rank = launcher->task,
        .ranks = MAX(launcher->tasks, launcher->task + 1),
        .folder = name_folder(watchdog, watchdog->prefix, identity),
    };
    g_mutex_init(&watchdog->mutex);
    g_cond_init(&watchdog->wake);
    watchdog->thread = g_thread_new("watchdog", keep_watch, watchdog);
    return watchdog;
}

void watchdog_stop(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->mutex);
    watchdog->stopping = true;
    g_cond_signal(&watchdog->wake);
    g_mutex_unlock(&watchdog->mutex);
    g_thread_join(watchdog->thread);
    g_cond_clear(&watchdog->wake);
    g_mutex_clear(&watchdog->mutex);
    g_strfreev(watchdog->hosts);
    g_free(watchdog->output_folder);
    g_free(watchdog->prefix);
    g_free(watchdog);
}

void watchdog_meet(Watchdog *watchdog)
{
    g_autofree char *proposal = g_uuid_string_random();
    const char *identity = share_text(proposal);
    const char *prefix = share_text(watchdog->prefix);
    world_nodes(); /* which settles the name */
    GStrv hosts = share_all_texts(world_node_name());

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->mutex);
    watchdog->hosts = hosts;
    watchdog->position.rank = world_rank();
    watchdog->position.ranks = world_size();
    watchdog->position.folder = name_folder(watchdog, prefix, identity);
    watchdog->position.moves++;
}

void watchdog_remove_stale_files(const Watchdog *watchdog)
{
    g_autofree char *own = g_path_get_basename(watchdog->position.folder);
    g_autoptr(GDir) listing = g_dir_open(watchdog->output_folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(name, watchdog->prefix) || g_str_has_prefix(name, own))
            continue;
        g_autofree char *path = g_build_filename(watchdog->output_folder, name, NULL);
        remove_tree(path);
    }
}

void watchdog_guard_run(Watchdog *watchdog, GuardedRun run)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->mutex);
    watchdog->position.run = run;
}

void watchdog_step(Watchdog *watchdog, const CaseKey *key, int64_t round, const char *stage)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->mutex);
    Position *position = &watchdog->position;
    position->moves++;
    position->step++;
    position->stage_number = 0;
    position->stage = stage;
    position->key = key;
    position->round = round;
    position->chore = CHORE_NONE;
}

void watchdog_stage(Watchdog *watchdog, const char *stage)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->mutex);
    Position *position = &watchdog->position;
    position->moves++;
    position->stage_number += strcmp(stage, position->stage) != 0;
    position->stage = stage;
}

void watchdog_chore(Watchdog *watchdog, Chore chore)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->mutex);
    watchdog->position.moves++;
    watchdog->position.chore = chore;
}
