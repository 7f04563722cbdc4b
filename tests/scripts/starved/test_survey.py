"""overlap survey, on the stored logs and on changed copies of them."""

import csv
import io
import json
import os
import pwd
import sys

import pytest

from overlap_tools.meter import with_bar
from overlap_tools.starved.logs import jobs_of, parse_log
from support.tools import STARVED_1, overlap

STORED = [json.loads(path.read_text()) for path in sorted((STARVED_1 / "logs").iterdir())]
USER = pwd.getpwuid(os.geteuid()).pw_name


def log(rank=None, **changes):
    """A whole job, or one rank of it on a node of its own."""
    node = ({"node_ranks": [0, 1], "unserved_s": [0, 0]} if rank is None
            else {"node_ranks": [rank], "unserved_s": [0], "host": f"node{rank}"})
    return STORED[0] | node | {"start_s": 1000} | changes


@pytest.fixture
def survey(tmp_path):
    def run(logs, *words):
        for index, content in enumerate(logs):
            (tmp_path / f"1000-{index}.json").write_text(json.dumps(content))
        return overlap("survey", tmp_path, *words)
    return run


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_the_stored_logs_are_one_job(survey):
    [row] = json.loads(survey(STORED, "--format", "json").stdout)
    times = [each["unserved_s"][0] for each in STORED]
    assert row.pop("start").startswith("20")
    assert list(row.items()) == list({
        "user": USER, "program": "two_places", "job_id": "4242", "mpi": "MPICH 4.0.2",
        "mode": "observe", "ranks": 2, "nodes": 2, "wall_s": max(each["wall_s"] for each in STORED),
        "unserved_s": max(times), "unserved_core_h": sum(times) / 3600, "completed": "yes",
        "off_because": None}.items())


JOBS = [log(program="blind", unserved_s=[None, None]), log(program="idle"),
        log(program="one rank", unserved_s=[5400, None], mode="on", user="someone else"),
        log(program="two ranks", unserved_s=[3600, 3600]),
        log(program="one rank", unserved_s=[3600, 0], completed=False)]


def test_jobs_are_ranked_by_core_hours(survey):
    assert [(row["program"], row["unserved_s"], row["unserved_core_h"], row["completed"])
            for row in rows(survey(JOBS, "--format", "csv"))] == [
        ("two ranks", "3600.0", "2.0", "yes"), ("one rank", "5400.0", "1.5", "yes"),
        ("one rank", "3600.0", "1.0", "no"), ("idle", "0.0", "0.0", "yes"),
        ("blind", "", "", "yes")]
    text = survey([]).stdout
    assert "no promised gain" in text and "what is left" in text and "In 2 jobs, some" in text
    assert """overlap try --launcher "mpirun -np 2" -- 'two ranks'""" in text


@pytest.mark.parametrize("by, expected", [
    ("user", [(USER, "5", "4.5")]),
    ("program", [("one rank", "2", "2.5"), ("two ranks", "1", "2.0"), ("idle", "1", "0.0"),
                 ("blind", "1", "")])])
def test_jobs_add_up(survey, by, expected):
    assert [(row[by], row["jobs"], row["unserved_core_h"])
            for row in rows(survey(JOBS, "--by", by, "--format", "csv"))] == expected


@pytest.mark.parametrize("logs, jobs", [
    pytest.param([log(0), log(1, start_s=1002, program="other")], [[0, 1]], id="two programs"),
    pytest.param([log(0), log(1, launch="other")], [[0], [1]], id="at once"),
    pytest.param([log(0), log(1, owner=7)], [[0], [1]], id="another user's"),
    pytest.param([log(0), log(1, start_s=5000)], [[0], [1]], id="the id recurs"),
    pytest.param([log(0), log(0, start_s=1001), log(1, start_s=1001.1)], [[0], [1, 2]],
                 id="it recurs at once"),
    pytest.param([log(0, launch=""), log(1, launch="", program="other"), log(1, launch="")],
                 [[0, 2], [1]], id="no id")])
def test_logs_are_grouped_by_launch(logs, jobs):
    parsed = [parse_log(each, index, each.get("owner", 0), False)
              for index, each in enumerate(logs)]
    assert [[each.path for each in job.logs] for job in jobs_of(parsed)] == jobs


def test_whatever_else_is_there_is_skipped_and_counted(survey, tmp_path):
    for name, data in enumerate([b"", b"\xff\x00\x01", b"[" * 100_000, b"[]", b'{"log_version":1',
                                 b" " * 2 ** 21]):
        (tmp_path / str(name)).write_bytes(data)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("1000-0.json")
    wrong = [{"start_s": 1e300}, {"wall_s": float("nan")}, {"unserved_s": [-1, 0]}, {"ranks": "2"},
             {"unserved_s": [0]}, {"node_ranks": [0, 2]}, {"node_ranks": [[], 1]}, {"program": {}},
             {"node_ranks": [], "unserved_s": []}, {"wall_s": 10 ** 400}, {"log_version": 2}]
    done = survey([log(), *(log(**change) for change in wrong)], "--format", "csv")
    assert len(rows(done)) == 1
    assert "skipped 20 files: 15 damaged, 3 not a regular file" in done.stderr
    assert "1 too large" in done.stderr and "1 from a newer Overlap" in done.stderr


def test_users_text_stays_text(survey):
    hostile = log(program='=1+"a",\n\x1b[2J\u202e\ud800', mpi="@x", off_because="1/2")
    [row] = rows(done := survey([hostile], "--format", "csv"))
    assert [row[key] for key in ("program", "mpi", "off_because", "job_id")] == [
        "'=1+\"a\",  [2J  ", "'@x", "'1/2", "4242"]
    assert (done.stderr + survey([]).stdout).replace("\n", "").isprintable()


def test_a_folder_without_logs_is_an_error(tmp_path):
    assert "holds no log" in overlap("survey", tmp_path, status=1).stderr
    assert "No such file" in overlap("survey", tmp_path / "missing", status=2).stderr


def test_a_terminal_gets_a_bar_that_is_then_cleared(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(with_bar("abc", "logs")) == ["a", "b", "c"]
    shown = capsys.readouterr().err
    assert "] 0/3 logs" in shown and shown.endswith("\r\033[K")
