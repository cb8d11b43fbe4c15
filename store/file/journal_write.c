#include "store/base/output_file.h"
#include "store/file/journal.h"
#include "store/file/journal_record.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Syncing each record would cost more than measuring a small case. */
#define SYNC_INTERVAL_US G_USEC_PER_SEC

struct Journal {
    char *path;
    int descriptor;
    gint64 next_sync;
};

Journal *journal_join(const char *store_path, GError **error)
{
    g_autoptr(Journal) journal = g_new0(Journal, 1);
    journal->path = path_beside(store_path, JOURNAL_SUFFIX);
    journal->descriptor = open_plain_file(journal->path, O_RDWR | O_APPEND);
    if (journal->descriptor < 0) {
        error_set_errno(error, "write", journal->path);
        return NULL;
    }
    return g_steal_pointer(&journal);
}

Journal *journal_create(const char *store_path, const char *run_id, int64_t continuation,
                        GError **error)
{
    g_autofree char *path = path_beside(store_path, JOURNAL_SUFFIX);
    g_autoptr(GBytes) record =
        record_encode(RECORD_RUN, g_variant_new("(sx)", run_id, continuation), NULL, 0);
    g_autoptr(OutputFile) output = output_file_new_locked(path, store_path, error);
    if (!output ||
        !output_file_append(output, g_bytes_get_data(record, NULL), g_bytes_get_size(record),
                            error) ||
        !output_file_publish(output, error))
        return NULL;
    return journal_join(store_path, error);
}

void journal_close(Journal *journal)
{
    if (!journal)
        return;
    if (journal->descriptor >= 0)
        close(journal->descriptor);
    g_free(journal->path);
    g_free(journal);
}

/* Returns where the record starts, or a negative number. */
static off_t append(Journal *journal, RecordKind kind, GVariant *fields, const int64_t *samples,
                    size_t count, GError **error)
{
    g_autoptr(GBytes) record = record_encode(kind, fields, samples, count);
    off_t old_end = record ? lseek(journal->descriptor, 0, SEEK_END) : -1;
    if (old_end < 0) {
        error_set_errno(error, "write", journal->path);
        return -1;
    }

    size_t size = g_bytes_get_size(record);
    bool sync_is_due = g_get_monotonic_time() >= journal->next_sync;
    if (!write_all(journal->descriptor, g_bytes_get_data(record, NULL), size) ||
        (sync_is_due && fdatasync(journal->descriptor) != 0)) {
        error_set_errno(error, "write", journal->path);
        /* Half a record would read as damage if a later one followed it. */
        if (ftruncate(journal->descriptor, old_end) != 0)
            g_prefix_error(error, "a record was cut short: ");
        return -1;
    }
    if (sync_is_due)
        journal->next_sync = g_get_monotonic_time() + SYNC_INTERVAL_US;

    /* A watchdog may have appended since `old_end`. */
    off_t end = lseek(journal->descriptor, 0, SEEK_CUR);
    if (end < 0)
        error_set_errno(error, "write", journal->path);
    return end - (off_t)size;
}

bool journal_add_start(Journal *journal, const CaseKey *key, int64_t round, GError **error)
{
    GVariant *fields = g_variant_new("(@" KEY_TYPE "x)", record_key_encode(key), round);
    return append(journal, RECORD_START, fields, NULL, 0, error) >= 0;
}

bool journal_add_fact(Journal *journal, const Fact *fact, GError **error)
{
    GVariant *key = fact->run_case ? record_key_encode(&fact->run_case->key) : NULL;
    GVariant *fields =
        g_variant_new("(m@" KEY_TYPE "xmsxsss)", key, fact->round, text_intern(fact->host),
                      fact->rank, fact->kind, fact->name, fact->text);
    return append(journal, RECORD_FACT, fields, NULL, 0, error) >= 0;
}

bool journal_add_measurement(Journal *journal, const CaseKey *key, Measurement *measurement,
                             const int64_t *samples, GError **error)
{
    GVariant *fields = g_variant_new("(@" KEY_TYPE "xsmsx)", record_key_encode(key),
                                     measurement->round, measurement->status,
                                     text_intern(measurement->reason), measurement->sample_ranks);
    off_t start = append(journal, RECORD_MEASUREMENT, fields, samples,
                         measurement_sample_count(measurement), error);
    measurement->sample_position = start + (off_t)sizeof(RecordHeader);
    return start >= 0;
}

SampleSource *journal_samples(const Journal *journal, GError **error)
{
    int descriptor = fcntl(journal->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) {
        error_set_errno(error, "read", journal->path);
        return NULL;
    }
    return plain_samples_new(descriptor, journal->path);
}

bool journal_remove(const char *store_path, GError **error)
{
    g_autofree char *path = path_beside(store_path, JOURNAL_SUFFIX);
    return unlink(path) == 0 || errno == ENOENT || error_errno(error, "remove", path);
}

char *journal_keep(const char *store_path, GError **error)
{
    g_autofree char *path = path_beside(store_path, JOURNAL_SUFFIX);
    g_autofree char *aside = g_strconcat(path, ".unused", NULL);
    for (int number = 2; g_file_test(aside, G_FILE_TEST_EXISTS); number++) {
        g_free(aside);
        aside = g_strdup_printf("%s.unused-%d", path, number);
    }
    g_autoptr(GMappedFile) journal = g_mapped_file_new(path, FALSE, error);
    g_autoptr(OutputFile) copy = journal ? output_file_new_locked(aside, path, error) : NULL;
    bool kept = copy &&
                output_file_append(copy, g_mapped_file_get_contents(journal),
                                   g_mapped_file_get_length(journal), error) &&
                output_file_publish(copy, error);
    return kept ? g_steal_pointer(&aside) : NULL;
}
