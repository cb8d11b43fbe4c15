#include "store/base/output_file.h"
#include "store/file/journal.h"
#include "store/file/journal_record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Dataset *dataset;
    const char *path;
    int descriptor;
    SampleSource *samples;
    Replay *replay;
} Player;

/* Only a scan finds its cases as it goes, so any other that the run lacks is damage. */
static RunCase *find_case(const Player *player, GVariant *fields)
{
    CaseKey key = record_key_decode(fields);
    return key.place && key.primitive ? run_plan_interned_case(player->replay->run, &key)
                                      : run_find_case(player->replay->run, &key);
}

static bool play_run(const Player *player, GVariant *fields)
{
    const char *id = NULL;
    g_variant_get(fields, "(&sx)", &id, &player->replay->continuation);
    if (player->replay->continuation < 0)
        return false;
    player->replay->run = dataset_find_run(player->dataset, id);
    return true;
}

static bool play_start(const Player *player, GVariant *fields)
{
    g_autoptr(GVariant) key = NULL;
    Replay *replay = player->replay;
    g_variant_get(fields, "(rx)", &key, &replay->unfinished_round);
    replay->unfinished_case = replay->unfinished_round >= 0 ? find_case(player, key) : NULL;
    return replay->unfinished_case != NULL;
}

static bool take_samples(Measurement *measurement, int64_t sample_ranks, const int64_t *samples,
                         int64_t count)
{
    if (count == 0)
        return sample_ranks == NO_VALUE && !measurement_is(measurement, STATUS_OK);
    for (int64_t i = 0; i < count; i++)
        if (samples[i] < 0)
            return false;
    int64_t columns = MAX(sample_ranks, 1);
    return count % columns == 0 &&
           measurement_summarise(measurement, samples, count / columns, sample_ranks, NULL);
}

static bool play_measurement(const Player *player, GVariant *fields, const int64_t *samples,
                             int64_t count, off_t position)
{
    g_autoptr(GVariant) key = NULL;
    int64_t round = 0;
    int64_t sample_ranks = 0;
    const char *status = NULL;
    const char *reason = NULL;
    g_variant_get(fields, "(rx&sm&sx)", &key, &round, &status, &reason, &sample_ranks);
    RunCase *run_case = find_case(player, key);
    Measurement measurement = measurement_new(round, text_intern(status), reason);
    if (!run_case || round < 0 || !*status ||
        !take_samples(&measurement, sample_ranks, samples, count))
        return false;

    measurement.continuation = player->replay->continuation;
    measurement.samples = count ? player->samples : NULL;
    measurement.sample_position = position;
    measurement.input = player->path;
    run_case_add(run_case, &measurement);
    return true;
}

static bool play_fact(const Player *player, GVariant *fields)
{
    g_autoptr(GVariant) key = NULL;
    Fact read = {0};
    g_variant_get(fields, "(mrxm&sx&s&s&s)", &key, &read.round, &read.host, &read.rank, &read.kind,
                  &read.name, &read.text);
    Fact fact = fact_new(text_intern(read.kind), read.name, read.text);
    fact.continuation = player->replay->continuation;
    fact.host = read.host;
    fact.rank = read.rank;
    fact.round = read.round;
    fact.run_case = key ? find_case(player, key) : NULL;
    if ((key && !fact.run_case) || !fact.kind || fact.rank < NO_VALUE || fact.round < NO_VALUE)
        return false;
    run_add_fact(player->replay->run, &fact);
    return true;
}

/* False if the record is damaged. */
static bool play(const Player *player, const RecordHeader *header, const void *body, off_t position)
{
    g_autoptr(GVariant) fields = record_decode(header, body);
    bool is_first = position == sizeof *header;
    if (!fields || is_first != (header->kind == RECORD_RUN))
        return false;
    switch ((RecordKind)header->kind) {
    case RECORD_RUN:
        return play_run(player, fields);
    case RECORD_START:
        return play_start(player, fields);
    case RECORD_MEASUREMENT:
        return play_measurement(player, fields, body, header->sample_count, position);
    case RECORD_FACT:
        return play_fact(player, fields);
    }
    return false;
}

/* Plays what is at `*position` and moves past it; to `size` when no whole record is left. */
static bool play_next(const Player *player, off_t *position, off_t size, GError **error)
{
    file_progress_note();
    RecordHeader header;
    off_t body_start = *position + (off_t)sizeof header;
    if (!read_all(player->descriptor, &header, sizeof header, *position))
        return error_errno(error, "read", player->path);
    if (!record_header_is_whole(&header)) {
        player->replay->damaged_bytes++;
        ++*position;
        return true;
    }
    if (header.version > JOURNAL_VERSION)
        return error_false(error, ERROR_INPUT,
                           "cannot read '%s': a newer release wrote it, so upgrade ddlb",
                           player->path);

    size_t body_size = record_body_size(&header);
    *position = MIN(body_start + (off_t)body_size, size);
    if (body_start + (off_t)body_size > size)
        return true;
    g_autofree void *body = g_try_malloc(body_size);
    if (!body || !read_all(player->descriptor, body, body_size, body_start))
        return error_errno(error, "read", player->path);
    if (!play(player, &header, body, body_start))
        player->replay->damaged_bytes += (int64_t)(sizeof header + body_size);
    return true;
}

bool journal_replay(Dataset *dataset, int descriptor, const char *path, Replay *replay,
                    GError **error)
{
    *replay = (Replay){0};
    Player player = {dataset, intern(path), descriptor, plain_samples_new(descriptor, path),
                     replay};
    dataset_add_source(dataset, player.samples);
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_errno(error, "read", path);

    for (off_t position = 0; position + (off_t)sizeof(RecordHeader) <= status.st_size;) {
        if (!play_next(&player, &position, status.st_size, error))
            return false;
        if (!replay->run)
            break;
    }
    if (replay->unfinished_case && run_case_find(replay->unfinished_case, replay->unfinished_round))
        replay->unfinished_case = NULL;
    return true;
}

const char *journal_run_id(const char *store_path)
{
    g_autofree char *path = path_beside(store_path, JOURNAL_SUFFIX);
    int descriptor = open_plain_file(path, O_RDONLY);
    if (descriptor < 0)
        return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? intern("") : NULL;
    RecordHeader header;
    int64_t body[MAX_TEXT_LENGTH];
    bool is_read = read_all(descriptor, &header, sizeof header, 0) &&
                   record_header_is_whole(&header) && header.kind == RECORD_RUN &&
                   record_body_size(&header) <= sizeof body &&
                   read_all(descriptor, body, record_body_size(&header), sizeof header);
    close(descriptor);
    g_autoptr(GVariant) fields = is_read ? record_decode(&header, body) : NULL;
    const char *id = "";
    if (fields)
        g_variant_get(fields, "(&sx)", &id, NULL);
    return intern(id);
}
