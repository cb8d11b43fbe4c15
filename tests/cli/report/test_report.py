"""ddlb-report as a user runs it, with the PDF read back by qpdf and Poppler."""

import itertools
import json
import os
import random
import re
import resource
import shlex
import shutil
from pathlib import Path

import pytest
from harness import SOURCE, real_data, run
from launches import Machine, save, sizes

EPOCH = {"SOURCE_DATE_EPOCH": "1772330400"}
ROW = re.compile(r"\s*(\d+x\d+x\d+|[\d.]+ ?(?:[KMG]i)?B)\s+\S ([a-z]+(?: slower)?)( \*)?\s")


def write_results(name, factor=lambda impl, m, launch: 1, launches=3, dated=False):
    """A raw CSV. `factor` scales a case's time; None leaves it out, and text is its status."""
    noise = random.Random(name)
    lines = ["run,started,primitive,impl,dtype,ranks,m,n,k,round,iteration,status,time_us"]
    sizes = [256 << power for power in range(8)]
    for launch, impl, m in itertools.product(range(launches), ["ring", "serial"], sizes):
        scale = factor(impl, m, launch)
        started = f"2026-03-{launch + 1:02}T02:00:00Z" if dated else ""
        start = f"{name}{launch},{started},tp_rowwise,{impl},float16,2,{m},128,1024"
        if isinstance(scale, str):
            lines.append(f"{start},0,,{scale},")
        elif scale:
            time = (20 + m / 50) * scale * noise.gauss(1, 0.008)
            lines += [
                f"{start},{round_},{i},ok,{time * noise.gauss(1, 0.01):.3f}"
                for round_, i in itertools.product(range(3), range(10))
            ]
    Path(name).write_text("\n".join(lines) + "\n")


@pytest.fixture
def sides():
    changes = {256: 1.5, 512: 1.2, 1024: 1.045, 2048: 0.7, 4096: None, 8192: "invalid"}
    write_results("before.csv", lambda impl, m, _: None if (impl, m) == ("serial", 256) else 1)
    write_results("after.csv", lambda impl, m, _: changes.get(m, 1) if impl == "ring" else 1)
    return ["before.csv", "after.csv"]


def report(*arguments, output="out.pdf", **options):
    run("ddlb-report", "-o", output, *arguments, **options)
    assert "No syntax or stream encoding errors" in run("qpdf", "--check", output).stdout
    return output


def text_of(pdf, *options):
    result = run("pdftotext", "-layout", *options, pdf, "-")
    assert result.stderr == ""
    return result.stdout


def first_page(pdf):
    return " ".join(text_of(pdf, "-l", "1").split())


def printed_verdicts(pdf):
    """The appendix's rows, as {(primitive, impl, size): (verdict, provisional)}."""
    appendix = text_of(pdf, "-f", "2").split("Appendix: All cases")[1].split("Appendix: Env")[0]
    verdicts = {}
    for line in appendix.splitlines():
        if " · " in line:
            primitive, impl = line.strip().split(" · ")[:2]
        elif row := ROW.match(line):
            verdicts[primitive, impl, row[1].replace(" ", "")] = (
                row[2].replace(" ", "_"),
                bool(row[3]),
            )
    return verdicts


def size_of(case):
    if case["bytes"] is None:
        return "{m}x{n}x{k}".format(**case)
    power = max(case["bytes"].bit_length() - 1, 0) // 10
    return f"{case['bytes'] >> 10 * power}{['B', 'KiB', 'MiB', 'GiB'][power]}"


def check_same_verdicts(*arguments):
    output = run("ddlb-compare", "--format", "json", *arguments, status=None).stdout
    (comparison,) = json.loads(output)["comparisons"]
    expected = {
        (case["primitive"], case["impl"], size_of(case)): (case["verdict"], case["provisional"])
        for case in comparison["cases"]
    }
    assert printed_verdicts(report(*arguments)) == expected
    return {verdict for verdict, _ in expected.values()}


def test_it_flags_exactly_what_compare_does(sides):
    verdicts = check_same_verdicts(*sides)
    assert verdicts >= {"regressed", "improved", "not_slower", "failed", "missing", "new"}


@pytest.mark.parametrize(
    "options", [["--threshold", "30"], ["--where", "impl=serial"], ["--fail-on", "suspect"]]
)
def test_it_takes_compares_options(sides, options):
    check_same_verdicts(*sides, *options)


def test_real_logs_with_no_raw_times_get_the_same_verdicts():
    logs = [real_data(f"public/nccl-tests/cscs_{speed}.log") for speed in ("fast", "slow")]
    assert "regressed" in check_same_verdicts(*logs)
    assert "Raw iterations" not in text_of("out.pdf")


def test_the_first_page_has_the_verdict_and_the_worst_case(sides):
    page = first_page(report(*sides))
    output = run("ddlb-compare", "--format", "json", *sides, status=1).stdout
    assert json.loads(output)["comparisons"][0]["headline"] in page
    assert re.search(r"256x128x1024 ▲ regressed \S+ µs \S+ µs \+(49|50|51)\.\d% \S+% to \S+%", page)
    assert "before.csv" in page and "after.csv" in page and "How far to trust it" in page


def test_a_file_against_itself_gets_no_pdf(sides):
    result = run("ddlb-report", "-o", "out.pdf", "before.csv", "before.csv", status=2)
    assert "same launches" in result.stderr and not Path("out.pdf").exists()


def test_the_sample_results_show_their_regression_and_its_cause():
    results = SOURCE / "samples/results"
    page = first_page(report(results / "shared-memory.h5", results / "tcp.h5"))
    assert "▲ FAIL" in page and "OMPI_MCA_btl" in page


def test_every_scene_is_a_sound_pdf_with_no_words_overlapping(tmp_path):
    run("layout_test", env={"DDLB_KEEP_PDFS": str(tmp_path)})
    scenes = sorted(tmp_path.glob("*.pdf"))
    assert len(scenes) > 20
    for pdf in scenes:
        run("qpdf", "--check", pdf)
        for page in run("pdftotext", "-bbox", "-l", "3", pdf, "-").stdout.split("<page ")[1:]:
            boxes = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)"', page)
            words = [[float(edge) for edge in box] for box in boxes]
            for a, b in itertools.combinations(words, 2):
                across = min(a[2], b[2]) - max(a[0], b[0])
                assert across < 0.5 or min(a[3], b[3]) - max(a[1], b[1]) < 1, (pdf.name, a, b)


def test_the_font_is_embedded_and_nothing_is_a_bitmap(sides):
    pdf = report(*sides)
    (font,) = run("pdffonts", pdf).stdout.splitlines()[2:]
    assert re.search(r"DejaVuSans.* yes +\w+ +yes", font)
    assert run("pdfimages", "-list", pdf).stdout.splitlines()[2:] == []


def test_bookmarks_and_contents_lead_to_their_sections(sides):
    pdf = report(*sides)
    document = json.loads(run("qpdf", "--json", pdf).stdout)
    pages = [" ".join(page.split()) for page in text_of(pdf).split("\f")[:-1]]
    sections = document["outlines"][1:]
    assert {"Map of changes", "Raw iterations"} <= {section["title"] for section in sections}
    for section in sections:
        number = section["destpageposfrom1"]
        assert section["title"] in pages[number - 1]
        assert f"{number} {section['title']}" in pages[0]
    assert json.dumps(document).count('"/Link"') == len(sections)
    for number, page in enumerate(pages, 1):
        assert f"Page {number} of {len(pages)}" in page


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_paper_and_title(sides, paper):
    pdf = report(*sides, "--paper", paper, "--title", "Pilote (580) à Zürich")
    information = run("pdfinfo", pdf).stdout
    assert f"({paper})" in information.lower()
    assert "Pilote (580) à Zürich" in information
    assert "Pilote (580) à Zürich" in first_page(pdf)


def test_a_title_that_is_not_utf8_is_repaired(sides):
    assert "bad" in first_page(report(*sides, "--title", os.fsdecode(b"bad \xff\xc3")))


def test_the_printed_command_reproduces_the_same_bytes(sides):
    Path("after.csv").rename("it's new.csv")
    pdf = report("before.csv", "it's new.csv", "--title", "A b", "--threshold", "5", env=EPOCH)
    text = text_of(pdf)
    sums = "sha256sum before.csv it*.csv | cut -c1-64 | LC_ALL=C sort | sha256sum"
    assert run("sh", "-c", sums).stdout.split()[0] in text
    command = shlex.split(re.search(r"\$ +(ddlb-report .*)", text)[1])
    run(*command, env=EPOCH | {"TZ": "Asia/Tokyo", "LC_ALL": "C", "MALLOC_PERTURB_": "77"})
    assert Path("report.pdf").read_bytes() == Path(pdf).read_bytes()


def test_it_runs_with_nothing_beside_it(sides):
    program = shutil.copy(shutil.which("ddlb-report"), "moved")
    Path("scratch").mkdir()
    run(f"./{program}", "-o", "out.pdf", *sides, env={"TMPDIR": "scratch"})
    assert "▲ FAIL" in first_page("out.pdf")
    assert os.listdir("scratch") == []


def test_history_dates_a_step_and_finds_a_drift():
    def factor(impl, m, night):
        if impl == "ring" and m >= 8192 and night >= 12:
            return 1.25
        return 1.006**night if (impl, m) == ("serial", 256) else 1

    write_results("nightly.csv", factor, launches=24, dated=True)
    page = first_page(report("--history", "nightly.csv"))
    assert "3 of 16 cases (ring) are 25% slower since 2026-03-13." in page and "drifted 1" in page
    page = first_page(report("--history", "nightly.csv", "--latest", "12", "--where", "impl=ring"))
    assert "No step and no drift in 8 cases over 12 nights." in page


def test_a_summary_keeps_settings_apart_and_names_a_cliff():
    machine, keys = Machine(), sizes(8)
    launches = [
        machine.launch(
            keys,
            lambda key, a=algorithm: 9 if a == "Tree" and key in keys[2:4] else 1,
            requested={"NCCL_ALGO": algorithm},
        )
        for algorithm in ("Ring", "Tree")
    ]
    pdf = report(save("a.h5", launches))
    assert re.search(
        r"NCCL_ALGO=Tree: In .* 4 KiB to 8 KiB take at least [\d.]+ times as long as 16 KiB",
        first_page(pdf),
    )


def test_history_says_when_cases_last_ran():
    def factor(impl, m, night):
        return None if impl == "ring" and night > (3 if m == 256 else 6) else 1

    write_results("nightly.csv", factor, launches=8, dated=True)
    page = first_page(report("--history", "nightly.csv"))
    assert "8 of 16 cases stopped running." in page
    assert "7 cases last ran on 2026-03-07, 1 case on 2026-03-04." in page


def test_history_of_a_job_for_each_case_has_none_that_stopped():
    rows = [
        f"{night}-{job},2026-03-0{night}T0{job}:00:00Z,all_reduce,{job},10"
        for night, job in itertools.product(range(1, 7), range(1, 4))
    ]
    Path("nightly.csv").write_text("\n".join(["run,started,primitive,bytes,time_us", *rows]))
    assert "No step and no drift in 3 cases" in first_page(report("--history", "nightly.csv"))


@pytest.mark.parametrize(
    ("time", "status", "word"), [(10, "ok", "PASS"), (20, "ok", "RERUN"), (10, "invalid", "FAIL")]
)
def test_the_fleet_banner_agrees_with_ddlb_compare(time, status, word):
    rows = [f"{name},{name},all_reduce,8,10,ok" for name in "abc"]
    header = "run,label.rack,primitive,bytes,time_us,status"
    Path("fleet.csv").write_text("\n".join([header, *rows, f"d,d,all_reduce,8,{time},{status}"]))
    options = ["--outliers", "rack", "fleet.csv"]
    assert run("ddlb-compare", *options, status=None).stdout.startswith(word)
    page = first_page(report(*options))
    assert [each for each in ("PASS", "RERUN", "FAIL") if each in page] == [word]


def test_history_is_quiet_on_unchanged_h100_launches():
    run("ddlb-store", "import", "-o", "h100.h5", real_data("repeats/h100.csv.gz"))
    for night in range(10):
        date = f"2026-03-{night + 1:02}"
        run(
            "ddlb-store",
            "relabel",
            "h100.h5",
            "--where",
            f"run=launch{night:02}",
            "--started",
            date,
        )
    assert "No step and no drift in 36 cases" in first_page(report("--history", "h100.h5"))


def test_the_real_fleet_has_no_outlier():
    page = first_page(report("--outliers", "host", real_data("public/fleet")))
    assert "No outlier among 10 hosts" in page


def refusal(*arguments, **options):
    """Checks that nothing in the folder changes, and returns the message."""
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    result = run("ddlb-report", *arguments, status=2, **options)
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1
    return result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("before.csv after.csv", "-o FILE.pdf"),
        ("-o out.pdf", "no INPUT"),
        ("-o out.pdf absent.h5", "absent.h5"),
        ("-o out.pdf before.csv --paper leter", "did you mean 'letter'"),
        ("-o out.pdf before.csv --threshold much", "--threshold"),
        ("-o out.pdf --history before.csv", "--started"),
        ("-o out.pdf --history --by run before.csv", "--history does not take --by"),
        ("-o absent/out.pdf before.csv", "absent/out.pdf"),
        ("-o . before.csv", "'.'"),
        ("-o after.csv before.csv after.csv", "is also an input"),
        ("-o before.csv after.csv", "is not a PDF"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(sides, arguments, message):
    assert message in refusal(*arguments.split())


def test_an_input_is_safe_under_any_name(sides):
    Path("soft.pdf").symlink_to("after.csv")
    os.link("before.csv", "hard.pdf")
    Path("logs").mkdir()
    shutil.copy("after.csv", "logs/inside.pdf")
    assert "also an input" in refusal("-o", "soft.pdf", *sides)
    assert "also an input" in refusal("-o", "hard.pdf", *sides)
    assert "also an input" in refusal("-o", "logs/inside.pdf", "logs")
    with open("hard.pdf") as stream:
        assert "also an input" in refusal("-o", "hard.pdf", "-", stdin=stream)


def test_a_bad_date_is_refused(sides):
    assert "SOURCE_DATE_EPOCH" in refusal("-o", "out.pdf", *sides, env={"SOURCE_DATE_EPOCH": "x"})


def test_a_full_disk_keeps_the_earlier_report(sides):
    size = Path(report(*sides)).stat().st_size

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, size // 2))

    assert "too large" in refusal("-o", "out.pdf", *sides, preexec_fn=limit_files)


def test_the_sample_report_names_the_setting_behind_its_regression():
    sides = [SOURCE / "samples/results" / name for name in ("shared-memory.h5", "tcp.h5")]
    cause = "Look first at OMPI_MCA_btl, which was self,vader and is now self,tcp."
    assert cause in first_page(report(*sides))
    assert "Look first" not in first_page(report(*reversed(sides)))


def test_only_a_report_of_our_own_is_replaced_without_force(sides):
    for _ in range(2):
        report(*sides)
    run("qpdf", "out.pdf", "contract.pdf")
    Path("signed.pdf").write_bytes(Path("out.pdf").read_bytes() + b"1 0 obj\nendobj\n%%EOF\n")
    for name in ("contract.pdf", "signed.pdf"):
        before = Path(name).read_bytes()
        assert "--force" in run("ddlb-report", "-o", name, *sides, status=2).stderr
        assert Path(name).read_bytes() == before
        report(*sides, "--force", output=name)


@pytest.mark.parametrize("name", ["-", "x.html", "x.MD"])
def test_a_name_that_promises_another_format_is_refused(sides, name):
    assert "is not a PDF" in run("ddlb-report", "--force", "-o", name, *sides, status=2).stderr
    assert not Path(name).exists()
