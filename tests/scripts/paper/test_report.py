import json
import os
import shutil
from html.parser import HTMLParser

import pytest

from support.tools import FORMAT_1, overlap, sweep_row, write_csv

HOSTILE = '"><script>alert(1)</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_whole_and_self_contained(tmp_path):
    overlap("report", FORMAT_1 / "run", "-o", tmp_path / "page.html")
    page, meta = Page(tmp_path / "page.html"), json.loads((FORMAT_1 / "run/meta.json").read_text())
    for text in (*meta["verdict"], *meta["warnings"], meta["versions"]["compiler"]):
        assert text in page.text
    assert "img" in page.tags and all(link.startswith(("data:", "#")) for link in page.links)


def test_the_verdict_follows_the_intervals(tmp_path):
    write_csv(tmp_path / "results.csv", [
        sweep_row(200), sweep_row(125, mode="progress"), sweep_row(150, 0.5, mode="offloaded"),
        sweep_row(250, environment="thread"), sweep_row(150, environment="unlike", compute_us=50)])
    overlap("report", tmp_path, "--max-figures", 0)
    assert ("none takes 200 µs (0% overlap); progress is 1.60× faster (75% overlap); offloaded "
            "shows no clear difference (50% overlap); thread is 1.25× slower (-50% overlap); "
            "unlike takes 150 µs with a different amount of compute, 50.0 µs (50% overlap)."
            ) in Page(tmp_path / "report.html").text


def test_labels_hosts_and_paths_stay_text(tmp_path):
    folder = tmp_path / "<script>"
    folder.mkdir()
    write_csv(folder / "results.csv", [sweep_row(200, pct=pct, label=HOSTILE) for pct in (50, 100)])
    (folder / "meta.json").write_text(json.dumps({
        "format_version": 1, "hosts": [HOSTILE + "host"], "warnings": [HOSTILE + "warning"],
        "verdict": [HOSTILE + "verdict"], "environment": {HOSTILE + "name": "1"},
        "skipped": [{"case": "x", "reason": HOSTILE + "reason"}], "completed": False}))
    overlap("report", folder)
    page = Page(folder / "report.html")
    assert "script" not in page.tags and "did not complete" in page.text
    for end in (", 8 B", "host", "warning", "verdict", "name", "reason"):
        assert HOSTILE + end in page.text


def test_each_warning_names_its_runs(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "sweep")
    rma, coll = (sorted(folder.glob(f"runs/{name}-*")) for name in ("rma", "coll"))
    for run in (*rma, *coll):
        warnings = ["Loud."] if run in rma else ["Slow."]
        (run / "meta.json").write_text(json.dumps({"format_version": 1, "warnings": warnings}))
    overlap("report", folder, "--max-figures", 0)
    text = Page(folder / "report.html").text
    assert f"Loud. (Runs {rma[0].name[:-1]}{{1,2}})" in text
    assert f"Slow. (Run {coll[0].name})" in text


def methods(folder, *words):
    overlap("report", folder, "--max-figures", 0, *words)
    return Page(folder / "report.html").text.split("Methods\n")[1].split("\n")[0]


def test_the_methods_say_what_was_recorded_and_nothing_else(tmp_path):
    write_csv(tmp_path / "results.csv", [sweep_row(200, mode=mode, start="clock")
                                         for mode in ("none", "mine")])
    assert methods(tmp_path) == "These results came without a meta.json."
    (tmp_path / "meta.json").write_text(json.dumps({
        "format_version": 1, "versions": {"overlap": "9.9", "commit": "abc", "mpi": "An MPI 1"},
        "ranks": 2, "nodes": 2, "cpu_model": "Z80", "governor": None, "emulated_link": True,
        "link_rate": "1gbit", "link_latency": "5us", "oversubscribed": False,
        "strategies": [{"name": "mine", "path": "/home/x/libmine.so", "sha256": "00ff"}]}))
    assert methods(tmp_path) == (
        "We measured with overlap_rma of Overlap 9.9 (commit abc), on An MPI 1. The strategy mine "
        "was loaded from libmine.so (SHA-256 00ff). Jobs had 2 ranks on 2 emulated hosts. On rank "
        "0's node, the CPU was Z80. The job ran on one machine, over an emulated link of 1gbit/s "
        "with 5us of added one-way delay. The modes were none (no progress from Overlap) and mine. "
        "Compute was set to 100% of the communication time. Ranks began each sample at an agreed "
        "time on a synchronised clock. Each case was measured in 1 launch.")


def test_the_methods_cover_only_the_runs_that_are_shown(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "sweep")
    assert "2 of 7 launches ran on one machine" in methods(folder)
    passive = methods(folder, "--only", "benchmark=overlap_passive")
    assert "link" not in passive and "mpich-thread\u201d set MPIR_CVAR_ASYNC_PROGRESS=1." in passive


def test_an_older_files_secrets_are_not_repeated(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "sweep")
    path, = folder.glob("runs/*-thread-*/meta.json")
    meta = json.loads(path.read_text())
    meta["environment"]["OMPI_MCA_mca_base_env_list"] = "A=hunter2"
    path.write_text(json.dumps(meta))
    assert "OMPI_MCA_mca_base_env_list" in methods(folder)
    assert "hunter2" not in (folder / "report.html").read_text()


@pytest.mark.parametrize("name", ["results.csv", "meta.json", "notes.html"])
def test_only_an_earlier_report_is_replaced(tmp_path, name):
    folder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    (folder / "notes.html").write_text("precious")
    before = (folder / name).read_bytes()
    overlap("report", folder / "results.csv", "-o", folder / name, status=2)
    assert (folder / name).read_bytes() == before


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert not overlap("report", FORMAT_1 / "run", "-o", pipe, "--max-figures", 0).stdout
        assert "</html>" in reader.read() and pipe.is_fifo()
