#include "store/file/layout.h"

static const StoredColumn run_columns[] = {
    {"id", CELL_TEXT, offsetof(RunRow, id)},
    {"name", CELL_TEXT, offsetof(RunRow, name)},
    {"origin", CELL_TEXT, offsetof(RunRow, origin)},
    {"state", CELL_TEXT, offsetof(RunRow, state)},
    {"started", CELL_TEXT, offsetof(RunRow, started)},
    {"cluster", CELL_TEXT, offsetof(RunRow, cluster)},
    {"revision", CELL_INTEGER, offsetof(RunRow, revision)},
    {"rounds", CELL_INTEGER, offsetof(RunRow, rounds)},
    {"continuations", CELL_INTEGER, offsetof(RunRow, continuations)},
    {"shared_gpu", CELL_INTEGER, offsetof(RunRow, shared_gpu)},
};

static const StoredColumn label_columns[] = {
    {"run", CELL_INTEGER, offsetof(LabelRow, run)},
    {"key", CELL_TEXT, offsetof(LabelRow, label.key)},
    {"value", CELL_TEXT, offsetof(LabelRow, label.value)},
};

static const StoredColumn case_columns[] = {
    {"run", CELL_INTEGER, offsetof(CaseRow, run)},
    {"primitive", CELL_TEXT, offsetof(CaseRow, key.primitive)},
    {"impl", CELL_TEXT, offsetof(CaseRow, key.impl)},
    {"dtype", CELL_TEXT, offsetof(CaseRow, key.dtype)},
    {"device", CELL_TEXT, offsetof(CaseRow, key.device)},
    {"ranks", CELL_INTEGER, offsetof(CaseRow, key.ranks)},
    {"nodes", CELL_INTEGER, offsetof(CaseRow, key.nodes)},
    {"m", CELL_INTEGER, offsetof(CaseRow, key.m)},
    {"n", CELL_INTEGER, offsetof(CaseRow, key.n)},
    {"k", CELL_INTEGER, offsetof(CaseRow, key.k)},
    {"bytes", CELL_INTEGER, offsetof(CaseRow, key.bytes)},
    {"method", CELL_TEXT, offsetof(CaseRow, key.method)},
    {"params", CELL_TEXT, offsetof(CaseRow, key.params)},
    {"place", CELL_TEXT, offsetof(CaseRow, key.place)},
};

static const StoredColumn measurement_columns[] = {
    {"case", CELL_INTEGER, offsetof(MeasurementRow, run_case)},
    {"round", CELL_INTEGER, offsetof(MeasurementRow, measurement.round)},
    {"continuation", CELL_INTEGER, offsetof(MeasurementRow, measurement.continuation)},
    {"status", CELL_TEXT, offsetof(MeasurementRow, measurement.status)},
    {"reason", CELL_TEXT, offsetof(MeasurementRow, measurement.reason)},
    {"statistic", CELL_TEXT, offsetof(MeasurementRow, measurement.statistic)},
    {"rank_statistic", CELL_TEXT, offsetof(MeasurementRow, measurement.rank_statistic)},
    {"iterations", CELL_INTEGER, offsetof(MeasurementRow, measurement.iterations)},
    {"sample_ranks", CELL_INTEGER, offsetof(MeasurementRow, measurement.sample_ranks)},
    {"sample_offset", CELL_INTEGER, offsetof(MeasurementRow, measurement.sample_position)},
    {"median_us", CELL_REAL, offsetof(MeasurementRow, measurement.summary.median_us)},
    {"mean_us", CELL_REAL, offsetof(MeasurementRow, measurement.summary.mean_us)},
    {"min_us", CELL_REAL, offsetof(MeasurementRow, measurement.summary.min_us)},
    {"max_us", CELL_REAL, offsetof(MeasurementRow, measurement.summary.max_us)},
    {"std_us", CELL_REAL, offsetof(MeasurementRow, measurement.summary.std_us)},
    {"p10_us", CELL_REAL, offsetof(MeasurementRow, measurement.summary.p10_us)},
    {"p90_us", CELL_REAL, offsetof(MeasurementRow, measurement.summary.p90_us)},
};

static const StoredColumn fact_columns[] = {
    {"run", CELL_INTEGER, offsetof(FactRow, run)},
    {"continuation", CELL_INTEGER, offsetof(FactRow, fact.continuation)},
    {"host", CELL_TEXT, offsetof(FactRow, fact.host)},
    {"rank", CELL_INTEGER, offsetof(FactRow, fact.rank)},
    {"case", CELL_INTEGER, offsetof(FactRow, run_case)},
    {"round", CELL_INTEGER, offsetof(FactRow, fact.round)},
    {"kind", CELL_TEXT, offsetof(FactRow, fact.kind)},
    {"name", CELL_TEXT, offsetof(FactRow, fact.name)},
    {"text", CELL_TEXT, offsetof(FactRow, fact.text)},
};

const StoredTable runs_table = {
    "runs", run_columns, G_N_ELEMENTS(run_columns), sizeof(RunRow), 1000000, 1600, 0};
const StoredTable labels_table = {
    "labels", label_columns, G_N_ELEMENTS(label_columns), sizeof(LabelRow), 10000000, 150, 0};
const StoredTable cases_table = {
    "cases", case_columns, G_N_ELEMENTS(case_columns), sizeof(CaseRow), 100000000, 250, 2};
const StoredTable measurements_table = {"measurements",
                                        measurement_columns,
                                        G_N_ELEMENTS(measurement_columns),
                                        sizeof(MeasurementRow),
                                        100000000,
                                        250,
                                        0};
const StoredTable facts_table = {
    "facts", fact_columns, G_N_ELEMENTS(fact_columns), sizeof(FactRow), 100000000, 250, 0};

const StoredTable *const store_tables[] = {&runs_table,         &labels_table, &cases_table,
                                           &measurements_table, &facts_table,  NULL};
