"""The metrics, as Prometheus's own programs see them."""

import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from harness import SOURCE, run
from launches import Machine, save, sizes

ODD = 'we"st\\ {a="b"} 1\n# µ'
QUESTIONS = [
    ["ddlb-compare", "--by", "cluster", "--baseline", "east"],
    ["ddlb-compare", "--best", "cluster"],
    ["ddlb-compare", "--history"],
    ["ddlb-compare", "--outliers", "host", "--expect", "time_us<=30", "--expect", "time_us<=30"],
    ["ddlb-store", "export"],
]

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")


def metrics(question):
    machine = Machine()
    launches = [
        machine.launch(
            sizes(),
            slow,
            cluster=cluster,
            started=f"2026-03-0{day}T02:00:00Z",
            hosts=(f"n{day}",) * 8,
        )
        for cluster, slow in [("east", 1), (ODD, 2)]
        for day in range(1, 7)
    ]
    result = run(*question, save("a.h5", launches), "--format", "prometheus", status=None)
    assert result.returncode in (0, 1, 3), result.stderr
    return result.stdout


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_promtool_accepts_them_and_no_series_repeats(question):
    text = metrics(question)
    run("promtool", "check", "metrics", input=text)
    series = [line.rsplit(" ", 1)[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series)) > 2
    assert any("timestamp_seconds" in line and "1772762400" in line for line in text.splitlines())


def test_the_sample_alert_fires_for_a_failure():
    [line] = [line for line in metrics(QUESTIONS[0]).splitlines() if line.startswith("ddlb_exit")]
    series, value = line.split()
    Path("test.yml").write_text(f"""
rule_files: [{SOURCE}/samples/alerts.yml]
tests:
  - interval: 1m
    input_series: [{{series: '{series}', values: '{value} {value}'}}]
    promql_expr_test:
      - expr: count(ALERTS{{alertname="DdlbFailed"}})
        eval_time: 1m
        exp_samples: [{{labels: '{{}}', value: 1}}]
""")
    run("promtool", "test", "rules", "test.yml")


def test_node_exporter_serves_them_together():
    Path("ranking.prom").write_text(metrics(QUESTIONS[1]))
    Path("newest.prom").write_text(metrics(QUESTIONS[4]))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    options = ["--collector.disable-defaults", "--collector.textfile"]
    options += ["--collector.textfile.directory=.", f"--web.listen-address={address}"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(["prometheus-node-exporter", *options]) as exporter:
        try:
            text = ""
            while not text and exporter.poll() is None:
                try:
                    text = direct.open(f"http://{address}/metrics", timeout=60).read().decode()
                except OSError:
                    time.sleep(0.1)
        finally:
            exporter.terminate()
    assert "node_textfile_scrape_error 0" in text and "ddlb_case_time_seconds{" in text
    assert 'ddlb_ranking_best{subject="cluster",value="east"} 1' in text
