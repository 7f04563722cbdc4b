"""overlap where, on stored reports and logs. Their program is not here, so frames are offsets."""

import json
import shutil

import pytest

from overlap_tools.starved import logs
from overlap_tools.trial.advice import Measurements
from overlap_tools.trial.answers import Comparison
from overlap_tools.trial.command import as_text
from support.tools import RELEASE_2, STARVED_1, overlap

REPORT = STARVED_1 / "one-node.json"
LOGS = sorted((STARVED_1 / "logs").iterdir())


def places(path):
    return json.loads(overlap("where", path, "--format", "json").stdout)


@pytest.mark.parametrize("path", [REPORT, STARVED_1 / "two-hosts.json", LOGS[0].parent, *LOGS],
                         ids=lambda path: path.name)
def test_the_stored_formats_give_the_two_places(path):
    assert places(path) == [
        {"seconds": pytest.approx(seconds, abs=0.001), "absent_rank": rank, "call": "MPI_Win_flush",
         "waiting_at": [f"two_places+{at:#x}", f"two_places+{main:#x}"],
         "absent_until": [f"two_places+{until:#x}", f"two_places+{main:#x}"]}
        for seconds, rank, at, until, main in [(0.38, 0, 0x125d, 0x1268, 0x13dd),
                                               (0.23, 1, 0x12ef, 0x12fa, 0x13e2)]]


def test_the_table_says_what_each_side_knows():
    done = overlap("where", LOGS[0])
    assert "1. Rank 1 waited 0.38" in done.stdout and "while rank 0 was away" in done.stdout
    assert done.stdout.count("With the time on the wire, the wait was") == 2
    assert done.stderr == "overlap: no names from /opt/example/two_places: it is missing\n"


def test_a_log_alone_says_what_is_missing(tmp_path):
    done = overlap("where", shutil.copy(LOGS[0], tmp_path))
    assert "no log for 1 of the job's 2 ranks" in done.stderr
    assert "may be time on the wire" in done.stdout and "Who waited for it" in done.stdout


def test_only_logs_from_about_that_time_are_opened(tmp_path, monkeypatch):
    shutil.copytree(LOGS[0].parent, tmp_path, dirs_exist_ok=True)
    shutil.copy(LOGS[0], tmp_path / "1000000000-abcdef.json")
    opened, read = [], logs._read
    monkeypatch.setattr(logs, "_read", lambda file, _: opened.append(file.name) or read(file, _))
    assert len(places(tmp_path / LOGS[0].name)) == 2 and opened == [LOGS[1].name]
    assert "holds several jobs" in overlap("where", tmp_path, status=2).stderr


@pytest.mark.parametrize("path", [RELEASE_2 / "report.json", STARVED_1.with_name("release-3.json")])
def test_an_earlier_releases_report_has_no_places(path):
    assert "an earlier release" in overlap("where", path, status=2).stderr


@pytest.mark.parametrize("change, cause", [
    (lambda _: "", "was killed"), (lambda text: text[:500], "truncated"),
    (lambda _: "{}", "neither a report"), (lambda _: '{"log_version": 2}', "newer Overlap"),
    (lambda text: text.replace('"observe"', '"linked"'), "run it under progress_run"),
    (lambda text: text.replace('"objects"', '"objects": [], "x"'), "damaged: a frame's object"),
    (lambda text: text.replace('"first_s": ', '"first_s": -'), "damaged: first_s")])
def test_a_bad_file_gets_its_cause(tmp_path, change, cause):
    (path := tmp_path / "job.json").write_text(change(REPORT.read_text()))
    assert cause in overlap("where", path, status=2).stderr


def test_a_files_text_cannot_drive_the_terminal(tmp_path):
    text = REPORT.read_text()
    for word in ("MPI_Win_flush", "two_places", "observe"):
        text = text.replace(word, r"a\u001b[2J")
    (path := tmp_path / "job.json").write_text(text)
    done = overlap("where", path)
    assert "a [2J" in done.stdout and "\x1b" not in done.stdout + done.stderr


def test_try_shows_the_places_with_progress_off():
    off = json.loads(REPORT.read_text())
    on = off | {"starved": {"objects": [], "places": []}}
    text = as_text(Measurements({"off": [1] * 6, "on": [1] * 6}, {"off": off, "on": on},
                                Comparison(1, "")))
    assert "1. Rank 1 waited" in text and "2. Rank 0 waited" in text and "s for rank 1." in text
