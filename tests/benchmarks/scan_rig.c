/* ddlb-run's scan with its hardware replaced by another program.
 *
 *   scan_rig HOSTS DEVICES [all-pairs]
 *
 * For each round it writes every rank's peer as an int32, and reads every rank's microseconds as a
 * double. The hosts are n0, n1 and so on. The diagnosis goes to scan.json, and the seconds that
 * planning and diagnosing took to stderr. */
#include "runner/drivers/clock.h"
#include "runner/sweep/scan_plan.h"
#include "store/base/intern.h"
#include "store/present/format.h"

#include <stdlib.h>

static double scan(ScanPlan *plan, Run *run, guint ranks)
{
    g_autoptr(GArray) peers = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree double *times = g_new(double, ranks);
    double seconds = 0;
    for (int64_t start = clock_now(); true; start = clock_now()) {
        bool has_round = scan_plan_next(plan, peers) != NULL;
        seconds += clock_seconds_since(start);
        if (!has_round)
            return seconds;
        if (fwrite(peers->data, sizeof(int), ranks, stdout) != ranks || fflush(stdout) != 0 ||
            fread(times, sizeof *times, ranks, stdin) != ranks)
            exit(EXIT_FAILURE);
        for (guint rank = 0; rank < ranks; rank++) {
            if (g_array_index(peers, int, rank) == NO_PEER)
                continue;
            CaseKey key = scan_plan_key(plan, (int)rank, g_array_index(peers, int, rank), 0);
            RunCase *run_case = run_plan_case(run, &key);
            Measurement measurement = measurement_new(run_case->measurements->len, STATUS_OK, NULL);
            measurement.summary.median_us = times[rank];
            run_case_add(run_case, &measurement);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_BAD_INPUT;
    int devices = (int)g_ascii_strtoll(argv[2], NULL, 10);
    g_autoptr(GArray) seats = g_array_new(FALSE, FALSE, sizeof(Endpoint));
    for (int rank = 0; rank < g_ascii_strtoll(argv[1], NULL, 10) * devices; rank++) {
        g_autofree char *host = g_strdup_printf("n%d", rank / devices);
        g_array_append_vals(seats, &(Endpoint){intern(host), rank % devices}, 1);
    }
    g_auto(ScanChoices) choices = {
        {case_key_blank(), .sizes = g_array_new(FALSE, FALSE, sizeof(int64_t))},
        case_key_blank(),
        .rounds = 1,
        .all_pairs = argc > 3};
    g_array_append_vals(choices.work.sizes, &(int64_t){1 << 28}, 1);
    choices.work.gemm.primitive = "tp_columnwise";
    choices.transfer.primitive = "send_recv";
    case_key_intern(&choices.work.gemm);
    case_key_intern(&choices.transfer);

    g_autoptr(Run) run = run_new("scan", "ddlb-run");
    int64_t start = clock_now();
    g_autoptr(ScanPlan) plan = scan_plan_new(&choices, seats, run);
    double planning = clock_seconds_since(start);
    planning += scan(plan, run, seats->len);

    start = clock_now();
    g_autoptr(Analysis) analysis = analysis_of_scan(run);
    FILE *file = fopen("scan.json", "w");
    if (!file)
        return EXIT_FAILURE;
    json_format.write(analysis, file);
    fprintf(stderr, "%f %f\n", planning, clock_seconds_since(start));
    return fclose(file) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
