"""Raw CSV and DDLB's CSV: clean, as spreadsheets save them, and wrong."""

import csv
import gzip
import io
import json
import random
from pathlib import Path

import pytest
from harness import exported, run

HEADER_LINE = "run,primitive,impl,dtype,ranks,m,n,k,bytes,round,iteration,rank,time_us"
HEADER = HEADER_LINE.split(",")
TIMES = {(0, 0): "12.5", (0, 1): "1234.75", (1, 0): "13.125", (1, 1): "11"}
ROWS = [
    [
        "café",
        "tp_rowwise",
        "mine;s=4",
        "float16",
        "2",
        "8192",
        "128",
        "1024",
        "",
        "0",
        str(i),
        str(r),
        time,
    ]
    for (i, r), time in TIMES.items()
]
SAMPLES = [[12500, 1234750], [13125, 11000]]


def table(rows=None, header=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(
        [header or HEADER, *(rows or ROWS)]
    )
    return text.getvalue()


def with_cells(**changes):
    """ROWS with a function applied to each cell of the named columns."""
    return [
        [changes.get(name, str)(cell) for name, cell in zip(HEADER, row, strict=True)]
        for row in ROWS
    ]


def export(text, *options, status=0):
    Path("input.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return run("ddlb-store", "export", *options, "input.csv", status=status)


def measurements(text, *options):
    runs = json.loads(export(text, "--format", "json", "--raw", *options).stdout)["runs"]
    return [{"run": each["name"]} | entry for each in runs for entry in each["measurements"]]


def comma(cell):
    return cell.replace(".", ",")


def grouped(cell, mark=","):
    return f"{float(cell):,.{4 if '.' in cell else 0}f}".replace(",", mark)


def german(cell):
    return comma(grouped(cell, "_")).replace("_", ".")


SPREADSHEETS = {
    "semicolons": table(delimiter=";"),
    "decimal commas": table(with_cells(time_us=comma), delimiter=";"),
    "quoted decimal commas": table(with_cells(time_us=comma)),
    "tabs": table(delimiter="\t"),
    "tabs and decimal commas": table(with_cells(time_us=comma), delimiter="\t"),
    "grouped": table(with_cells(time_us=grouped, m=grouped, k=grouped)),
    "grouped in German": table(with_cells(time_us=german, m=german), delimiter=";"),
    "grouped by spaces": table(with_cells(m=lambda cell: grouped(cell, "\u202f"))),
    "byte-order mark": "\ufeff" + table(),
    "CRLF": table(lineterminator="\r\n"),
    "CR": table(lineterminator="\r"),
    "no last line end": table().rstrip(),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "upper case": table(header=[name.upper() for name in HEADER]),
    "worded header": table(header=[name.title() for name in HEADER[:-1]] + ["Time (µs)"]),
    "padded": table().replace(",", " , "),
    "empty rows": table().replace("\n", "\n\n" + "," * 12 + "\n"),
    "title": 'Timings, "March\n,,,\nsep=,\n' + table(),
    "comment": table() + "# measured by hand, twice\n",
    "extra columns": table([["", *row, "a\nb", ""] for row in ROWS], ["", *HEADER, "note", ""]),
    "other column order": table([row[::-1] for row in ROWS], HEADER[::-1]),
    "4.0 for 4": table(with_cells(**dict.fromkeys(HEADER[4:8] + HEADER[9:12], "{}.0".format))),
    "exponents": table(
        with_cells(time_us=lambda cell: f"{float(cell):.6E}", m=lambda _: "8.192E+03")
    ),
    "suffixes and NA": table(with_cells(m=lambda _: "8K", bytes=lambda _: "NA")),
    "other names": table(with_cells(dtype=lambda _: "torch.half", primitive=str.upper)),
    "counted from one": table(with_cells(iteration=lambda cell: int(cell) + 1)),
    "joined files": table(ROWS[:2]) + "\ufeff" + table([r[::-1] for r in ROWS[2:]], HEADER[::-1]),
    "joined twice": table() + table(),
    "gzip": gzip.compress(table().encode()),
}


def test_a_clean_file():
    [entry] = measurements(table())
    assert entry["times_ns"] == SAMPLES
    assert (
        entry.items()
        >= {
            "run": "café",
            "primitive": "tp_rowwise",
            "impl": "mine;s=4",
            "dtype": "float16",
            "ranks": 2,
            "m": 8192,
            "bytes": None,
            "device": None,
            "min_us": 13.125,
            "max_us": 1234.75,
        }.items()
    )


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_as_spreadsheets_save_it(form):
    assert measurements(SPREADSHEETS[form]) == measurements(table())


def test_only_three_columns_are_required():
    text = "primitive,bytes,time_us\nall_reduce,8,3\nall_reduce,16,5\nall_reduce,8,1\n"
    assert [entry["times_ns"] for entry in measurements(text)] == [[3000, 1000], [5000]]
    [entry] = measurements(
        "bytes,rank,time_us\n8,0,1\n8,0,2\n8,1,3\n8,1,4\n", "--primitive", "bcast", "--ranks", 2
    )
    assert (entry["primitive"], entry["ranks"]) == ("broadcast", 2)
    assert entry["times_ns"] == [[1000, 3000], [2000, 4000]]


def test_times_of_only_some_ranks_are_not_passed_off_as_all():
    text = table([row for row in ROWS if row[11] == "1"])
    assert "some ranks have no times" in export(text).stderr
    assert measurements(text)[0]["times_ns"] == [1234750, 11000]


@pytest.mark.exhaustive
def test_more_shuffled_rows_than_are_held_in_memory():
    def time(size, iteration, rank):
        return size * 7 + iteration * 3 + rank

    cells = [(size, i, rank) for size in range(300) for i in range(1000) for rank in range(4)]
    random.Random(1).shuffle(cells)
    body = "".join(f"reduce,{s},{i},{r},{time(s, i, r)}\n" for s, i, r in cells)
    entries = measurements("primitive,bytes,iteration,rank,time_us\n" + body)
    assert [entry["times_ns"] for entry in entries] == [
        [[1000 * time(size, i, rank) for rank in range(4)] for i in range(1000)]
        for size in range(300)
    ]


def broken(column, cell):
    rows = [list(row) for row in ROWS]
    rows[2][HEADER.index(column)] = cell
    return table(rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (broken("time_us", "nan"), "line 4: the time 'nan' is not a number"),
        (broken("time_us", "-3"), "line 4: the time '-3' is negative"),
        (broken("time_us", "1e400"), "line 4: the time '1e400' is above the limit"),
        (broken("time_us", "9" * 30), "line 4: the time '999"),
        (broken("time_us", "0x10"), "line 4: the time '0x10'"),
        (broken("time_us", ""), "line 4: the row has no 'time_us'"),
        (broken("time_us", "1,234"), "line 4: '1,234' is ambiguous"),
        ("primitive;bytes;time_us\nreduce;8;1.234\nreduce;8;2,5\n", "line 2: '1.234' is ambiguous"),
        ("primitive;bytes;time_us\nreduce;8;987\nreduce;9;1.234\n", "line 3: '1.234' is ambiguous"),
        ("primitive;bytes;time_us\nreduce;2.000;987\n", "between semicolons a point may group"),
        ("primitive\tbytes\ttime_us\nreduce\t8\t1,234\n", "line 2: '1,234' is ambiguous"),
        (table().replace("13.125", "13,125"), "line 4: the row has 14 cells and the header 13"),
        (broken("m", "8.5"), "line 4: m '8.5' is not a whole number"),
        (broken("m", "-8"), "line 4: m '-8'"),
        (broken("m", "8.59E+09"), "line 4: m '8.59E+09' has lost digits"),
        (broken("m", ""), "line 4: the row needs either"),
        (broken("rank", "2"), "line 4: rank '2' is not a whole number from 0 to 1"),
        (broken("rank", ""), "only one has a rank"),
        (broken("primitive", ""), "line 4: the row has no 'primitive'"),
        (broken("iteration", "0"), "line 4: line 2 has another time"),
        (table(ROWS[:3]), "line 4: iteration 1 has other ranks"),
        (table() + '"open\nb,c\n', "line 6: a quote opens here"),
        (table(header=["rank", *HEADER[1:]]), "line 1: two columns are named 'rank'"),
        (table(header=[*HEADER[:-1], "time_ms"]), "'time_us'"),
        ("primitive,bytes,status,time_us\nreduce,8,passed,1\n", "line 2: unknown status 'passed'"),
        (
            "primitive,bytes,started,time_us\nreduce,8,01/02/2026,1\n",
            "line 2: '01/02/2026' is not a date",
        ),
        ("primitive,bytes,cluster,time_us\nreduce,8,a,1\nreduce,8,b,1\n", "line 3: an earlier row"),
        ("primitive,bytes,label.ranks,time_us\nreduce,8,a,1\n", "names no usable label"),
        (b"PK\x03\x04\x14\x00", "save a spreadsheet as CSV"),
        (table().encode("utf-16"), "is UTF-16 text; save it as UTF-8"),
    ],
    ids=lambda value: value if len(value) < 60 and "\n" not in str(value) else "",
)
def test_bad_input_names_the_line_and_the_cause(text, message):
    result = export(text, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_bytes_that_are_not_utf8_are_marked_and_not_guessed():
    assert measurements(table().encode("latin-1"))[0]["run"] == "caf\ufffd"


DDLB_START = (
    "implementation,mean_time (ms),std_time,min_time,max_time,m,n,k,dtype,Throughput (TFLOPS),"
    "Throughput std (TFLOPS),world_size,hostname,"
)
EARLIER = DDLB_START + "option,valid\n"
LATER = DDLB_START + "time_measurement_backend,barrier_at_each_iteration,option,valid\n"


def ddlb_row(ending, label="fuser (algorithm=default, s=8)"):
    return f'"{label}",0.5,0.125,0.25,0.75,64,32,16,bfloat16,1.5,0.1,4,node1,{ending}\n'


def ddlb_rows(text):
    export(text, "--primitive", "tp_rowwise")
    return exported("input.csv", "--primitive", "tp_rowwise")


@pytest.mark.parametrize(
    "header", [EARLIER, LATER, EARLIER.replace(",valid", ""), LATER.replace(",valid", "")]
)
@pytest.mark.parametrize(
    ("ending", "method", "ranks_by", "spread", "status"),
    [
        ('"s=8, a=b",True', "cuda_event;no_barrier", "rank0", "125", "ok"),
        ("s=8,False", "cuda_event;no_barrier", "rank0", "125", "invalid"),
        ("cpu_clock,True,s=8", "cpu_clock", "max", "125", "ok"),
        ("cpu_clock,True,,FALSE", "cpu_clock", "max", "125", "invalid"),
        ("cuda_event,False,s=8,True", "cuda_event;no_barrier", "max", "", "ok"),
    ],
)
def test_ddlb_rows_of_either_layout_under_either_header(
    header, ending, method, ranks_by, spread, status
):
    [row] = ddlb_rows(header + ddlb_row(ending))
    assert (
        row.items()
        >= {
            "primitive": "tp_rowwise",
            "impl": "ddlb/fuser;algorithm=default;s=8",
            "device": "cuda",
            "ranks": "4",
            "m": "64",
            "mean_us": "500",
            "median_us": "",
            "std_us": spread,
            "method": method,
            "rank_statistic": ranks_by,
            "status": status,
        }.items()
    )


def test_an_earlier_ddlb_row_beside_a_column_that_a_spreadsheet_added():
    [row] = ddlb_rows(LATER.replace("\n", ",Remarks\n") + ddlb_row("s=8,False,,,checked"))
    assert (row["method"], row["status"]) == ("cuda_event;no_barrier", "invalid")


def test_ddlb_rows_that_repeat_are_launches_but_for_the_two_sizes_of_compute_only():
    rows = [ddlb_row("cpu_clock,True,,True", "compute_only")] * 2 + [
        ddlb_row("cpu_clock,True,,True")
    ]
    imported = ddlb_rows(LATER + "".join(rows * 2))
    assert len({row["run_id"] for row in imported}) == 2
    assert sum(row["impl"] == "ddlb/compute_only;variant=2" for row in imported) == 2
    assert len({row["impl"] for row in imported}) == 3


def test_ddlb_csv_from_a_spreadsheet():
    text = LATER + ddlb_row("cpu_clock,True,s=8,True")
    cells = [[comma(cell) for cell in row] for row in csv.reader(io.StringIO(text))]
    saved = "\ufeffResults\r\n" + table(
        cells[1:], [name.upper() for name in cells[0]], delimiter=";"
    )
    clean, other = ({**ddlb_rows(each)[0], "run": "", "run_id": ""} for each in (text, saved))
    assert other == clean


def test_ddlb_csv_needs_its_primitive():
    text = LATER + ddlb_row("cpu_clock,True,s=8,True")
    assert "--primitive" in export(text, status=2).stderr
    Path("tp_columnwise_1.csv").write_text(text)
    assert "going by the file's name" in run("ddlb-store", "show", "tp_columnwise_1.csv").stderr
    refusal = export(text.replace("0.5,", "nan,"), "--primitive", "tp_rowwise", status=2)
    assert "line 2: the time 'nan'" in refusal.stderr


def test_a_row_of_totals_is_no_ddlb_result():
    text = LATER + ddlb_row("cpu_clock,True,s=8,True") + "Total,0.5,0.1,0.2,0.7,64,32,16,,1,1,4\n"
    refusal = export(text, "--primitive", "tp_rowwise", status=2)
    assert "line 3: the row has no 'dtype'" in refusal.stderr


@pytest.mark.parametrize("proof", ["2.5", "0.125", "1234.567"])
def test_one_number_proves_the_point_decimal_between_semicolons(proof):
    Path("a.csv").write_text(f"primitive;bytes;time_us\nreduce;8;1.234\nreduce;16;{proof}\n")
    assert [row["median_us"] for row in exported("a.csv")] == ["1.234", proof]
