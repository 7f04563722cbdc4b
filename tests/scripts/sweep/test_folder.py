"""What a sweep's folder refuses to mix, to overwrite and to give away."""

import shutil
import tomllib
from pathlib import Path

import pytest

from overlap_tools.results.load import load
from support.tools import overlap, read_csv

# Real output of the second release. Never regenerate it: later releases must still open it.
STORED = Path(__file__).with_name("stored")
RMA = '[[benchmark]]\nprogram = "overlap_rma"\nargs = "--modes none,mine=./libmine.so"\n'
PATTERN = '[[benchmark]]\nprogram = "overlap_pattern"\nargs = "./libhalo.so"\n'
TWICE = "repeats = 2\n"


@pytest.fixture
def sweep(campaign):
    for name in ("libmine.so", "libhalo.so", "a prefix/lib/libprogress.so"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("first")
    return lambda text, *words, **options: overlap("sweep", campaign(text), "-o", "out", *words,
                                                   **options)


def contents():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def append(name):
    return lambda _: Path(name).write_text(Path(name).read_text() + "\n")


def edit_mpi(_):
    path = Path("a prefix/share/overlap/build.json")
    path.write_text(path.read_text().replace('"mpich"', '"openmpi"'))


@pytest.mark.parametrize("change, named", [
    (lambda patch: patch.setenv("UCX_TLS", "rc"), "$UCX_TLS was 'tcp', and is now 'rc'"),
    (lambda patch: patch.delenv("UCX_TLS"), "$UCX_TLS was 'tcp', and is now not set"),
    (lambda patch: patch.setenv("PROGRESS_WAIT", "spin"), "$PROGRESS_WAIT was not set"),
    (lambda patch: patch.setenv("OMPI_MCA_mca_base_env_list", "A=2"), "env_list was <withheld>"),
    (edit_mpi, "the MPI family of build one was mpich, and is now openmpi"),
    (append("a prefix/bin/overlap_rma"), "overlap_rma of build one was"),
    (append("a prefix/lib/libprogress.so"), "libprogress.so of build one was"),
    (append("libmine.so"), "the library libmine.so was"),
    (append("libhalo.so"), "the library libhalo.so was")], ids=lambda each: str(each)[:20])
def test_another_set_up_is_refused_before_any_launch(sweep, monkeypatch, change, named):
    monkeypatch.setenv("UCX_TLS", "tcp")
    monkeypatch.setenv("OMPI_MCA_mca_base_env_list", "A=1")
    sweep(RMA + PATTERN)
    before = contents()
    change(monkeypatch)
    assert named in sweep(TWICE + RMA + PATTERN, status=2).stderr
    assert contents() == before
    sweep(RMA + PATTERN)  # Gathering again launches nothing, and so mixes nothing.


def test_what_no_finished_run_used_may_change(sweep, monkeypatch):
    Path("trouble").touch()
    text = PATTERN + RMA.replace("--modes", "--fail --modes")
    sweep(text, status=1)
    Path("trouble").unlink()
    Path("libmine.so").write_text("mended")
    monkeypatch.setenv("EDITOR", "ed")
    sweep(text)
    assert len(read_csv("out/results.csv")) == 2


def test_a_run_that_saw_another_mpi_is_set_aside(sweep, monkeypatch):
    sweep(RMA)
    monkeypatch.setenv("MODULE", "New MPI")  # As a batch job's login script might load.
    said = sweep("repeats = 3\n" + RMA, status=2).stderr
    assert "the MPI was Old MPI, and is now New MPI" in said
    assert len(read_csv("out/results.csv")) == 1 and not load(Path("out")).completed
    assert len(list(Path("out/failed").glob("*/results.csv"))) == 1
    monkeypatch.delenv("MODULE")
    sweep("repeats = 3\n" + RMA)
    assert len(read_csv("out/results.csv")) == 3


@pytest.mark.parametrize("name", ["sweep.toml", "results.csv", "samples.csv", "meta.json"])
@pytest.mark.parametrize("resumed", [False, True])
def test_the_users_files_are_not_overwritten(sweep, name, resumed):
    if resumed:
        sweep(RMA)
    Path("out").mkdir(exist_ok=True)
    Path("out", name).write_text("precious")
    before = contents()
    assert f"{name} exists" in sweep(TWICE + RMA, status=2).stderr and contents() == before


def test_a_campaign_file_inside_the_folder_stays_the_users(sweep, campaign):
    text = campaign('[environments.a]\nvariables = { MINE = "kept" }\n' + RMA).read_text()
    Path("sweep.toml").write_text(text)
    overlap("sweep", "sweep.toml", "-o", ".")
    overlap("sweep", campaign(TWICE + text.partition("[builds")[0]), "-o", ".", status=2)
    assert Path("sweep.toml").read_text() == text


def test_the_folder_holds_no_secrets(sweep, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_mca_base_env_list", "A=hunter2")
    sweep('[environments."é 1"]\nvariables = { hf_login = "hunter2", UCX_TLS = "tcp" }\n'
          '[builds.two]\nprefix = "a prefix"\nlauncher = "env B=hunter2 \'a prefix/bin/start\'"\n'
          + RMA + "# Or hunter2\n")
    assert [path for path, data in contents().items() if b"hunter2" in data] == []
    copy = tomllib.loads(Path("out/sweep.toml").read_text())
    assert copy["environments"]["é 1"]["variables"] == {"hf_login": "<withheld>", "UCX_TLS": "tcp"}
    assert copy["benchmark"] == tomllib.loads(RMA)["benchmark"]
    shutil.copy("out/sweep.toml", "again.toml")
    assert "the real value" in overlap("sweep", "again.toml", "--dry-run", status=2).stderr


def test_a_stored_folder_opens_whole_and_takes_no_other_set_up(sweep):
    shutil.copytree(STORED, "out")
    text = (STORED / "sweep.toml").read_text().partition("\n[builds")[0]
    sweep(text)
    assert not Path("launches").exists()
    assert Path("out/results.csv").read_text() == (STORED / "results.csv").read_text()
    samples = read_csv("out/samples.csv")
    assert len(samples) == sum(len(read_csv(path)) for path in STORED.glob("runs/*/samples.csv"))
    assert {row["compute_pct"] for row in samples if row["kind"] == "total"} == {"50", "100"}
    overlap("report", "out", "--max-figures", 0)

    Path("a prefix/bin/overlap_link").write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    assert "the MPI was MPICH 4.0.2" in sweep(TWICE + text, status=2).stderr
    assert Path("out/results.csv").read_text() == (STORED / "results.csv").read_text()
