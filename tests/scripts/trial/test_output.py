"""What overlap try makes of a program's output. A shell script stands in for the whole job."""

import json
from pathlib import Path

import pytest

from overlap_tools import installation
from overlap_tools.trial import launch
from support.tools import overlap

REPORT = json.dumps({"format_version": 1, "ranks": 2, "wall_s": 1, "wait_s": 0, "per_rank": []})
# `n` counts the launches. `say A B` prints A with progress off, and B with it on.
PRELUDE = f"""
echo >>count; n=$(wc -l <count)
[ -z "$PROGRESS_REPORT" ] || echo '{REPORT}' >"$PROGRESS_REPORT"
say() {{ if [ "$PROGRESS_MODE" = on ]; then printf "$2"; else printf "$1"; fi; echo; }}
"""
ENERGY = ["--answer", r"E = (\S+)"]


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(installation, "_OWN_PREFIX", tmp_path)
    for folder in ("bin", "share/overlap"):
        Path(folder).mkdir(parents=True)
    Path("bin/progress_run").symlink_to("/usr/bin/env")
    Path("share/overlap/build.json").write_text('{"version": "0", "mpi_family": "", "mpiexec": ""}')

    def attempt(script, *words, rounds=2, status=0, prelude=PRELUDE, launcher="env"):
        return overlap("try", "--launcher", launcher, "--rounds", rounds, *words, "--", "sh", "-c",
                       prelude + script, status=status)
    return attempt


@pytest.mark.parametrize("script, words, summary", [
    ('echo "sum 3"; echo "took $n s"', [], "agree on 1 line of output. Left out: 1 field"),
    (r'say "a\nb" "b\na"; say "" "[0] libprogress: a notice" >&2', [], "on 2 lines of output.\n"),
    ('echo "sum 3 in $n s"; echo "E=1,t=${n}e-3s" >&2', [], "agree on 2 lines"),
    ('echo "took $n s"', [], "Answers were not compared"),
    ('say "took 2 s" "took 1 s"', ["--timer", r"took (\d)"], "Answers were not compared"),
    ("true", [], "Answers were not compared"),
    ('say "sum 3 in 10 s" "sum 3 in  5 s"', ["--timer", r"in +(\d+)"], "agree on 1 line"),
    ('say "E = 1.0 x" "E = 1.0000000001D0 y"', ENERGY, "agree on 1 number, within 1e-09"),
    ('say "E = 100" "E = 101" >&2', [*ENERGY, "--tolerance", 0.02], "within 0.02"),
    (r'say "0: E = 1\n1: E = 2" "1: E = 2\n0: E = 1"', ENERGY, "agree on 2 numbers"),
    ('echo "E = NaN"', ENERGY, "agree on 1 number")])
def test_answers_agree(attempt, script, words, summary):
    assert summary in attempt(script, *words).stdout


@pytest.mark.parametrize("script, words, off, on", [
    ('say "sum 3" "sum 4"; echo "took $n s"', [], "sum 3", "sum 4"),
    ('say "sum 3 in 2 s" "sum 4 in 1 s"', [], "sum 3 in 2 s", "sum 4 in 1 s"),
    ('say "time 0.5: 3 steps" "time 0.5: 4 steps"', [], "time 0.5: 3 steps", "time 0.5: 4 steps"),
    ('echo "took $n s"; say "" ERROR', [], "(no such line)", "ERROR"),
    ('say "E -76.4 in $n s" "E -99.9 in $n s"', [], "E -76.4 in <time> s",
     "E -99.9 in <time> s"),
    ('say "E -76.4" "E -99.9" >&2', [], "E -76.4", "E -99.9"),
    ('say "Half-life = 76 s" "Half-life = 99 s"', [], "Half-life = 76 s", "Half-life = 99 s"),
    (r'say "ok\nok" "ok"', [], "ok", "(no such line)"),
    (r'say "done" "done\nMISMATCH"', [], "(no such line)", "MISMATCH"),
    (r'say "\377" "\376"', [], r"\xff", r"\xfe"),
    ('[ $n = 5 ] && echo "sum 4" || echo "sum 3"', [], "sum 3", "sum 4"),
    ('say "sum 3 in 2 s" "sum 4 in 1 s"', ["--timer", r"in (\d+)"], "sum 3 in <time> s",
     "sum 4 in <time> s"),
    ('say "E = 1.0" "E = 1.00000001"', ENERGY, "E = 1.0", "E = 1.00000001"),
    ('say "E = 1" "E = nan"', ENERGY, "E = 1", "E = nan"),
    ('say "E = 1" "E = *****"', ENERGY, "E = 1", "E = *****"),
    ('say "E = 1" "diverged"', ENERGY, "E = 1", "(no such line)"),
    ('say "E = 1 2" "E = 1 3"', ["--answer", r"(\d) (\d)"], "E = 1 2", "E = 1 3"),
    (r'say "0: E = 1\n1: E = 2" "0: E = 2\n1: E = 1"', ENERGY, "1: E = 2", "0: E = 2")])
def test_answers_differ(attempt, script, words, off, on):
    text = attempt(script, *words, status=1).stdout
    assert f"  off: {off}\n  on:  {on}\n" in text and "Verdict: answers differ" in text
    assert text.splitlines()[-1].startswith("Next step: leave it off") and "Speed-up" in text


def test_a_faster_run_with_a_wrong_answer_is_not_recommended(attempt):
    done = attempt('say "t=2" "t=1"; say right wrong', "--timer", r"t=(\d)", "--format", "json",
                   "-o", "out", rounds=6, status=1)
    result = json.loads(done.stdout)
    assert result == json.loads(Path("out/try.json").read_text())
    assert (result["speedup"], result["verdict"]) == (2, "answers differ")
    assert (result["answers"]["off"], result["answers"]["on"]) == (["right"], ["wrong"])


@pytest.mark.parametrize("rounds, script", [
    (1, 'echo "took $n s"'), (3, '[ $n -lt 8 ] && echo Monday || echo Tuesday'),
    (2, '[ $n = 4 -o $n = 9 ] && echo "took 1 s" || echo "took 0 s"')])
def test_a_second_look_tells_a_time_or_a_date_from_a_difference(attempt, rounds, script):
    assert "agree on 1 line" in attempt(f"echo sum 3; {script}", rounds=rounds).stdout


def test_a_coarse_time_is_found_by_pausing_the_ranks(attempt):
    # The eighth launch goes on only once it has been stopped and continued.
    done = attempt("""t=2; trap t=9 CONT; while [ $n = 8 -a $t = 2 ]; do sleep 0.01; done
                      say "sum 3 in $t s" "sum 3 in 1 s" """, "--timeout", 60)
    assert "agree on 1 line of output. Left out: the times in 1 line" in done.stdout


def test_a_slowed_launch_that_fails_excuses_nothing(attempt):
    done = attempt('[ $n -lt 8 ] || exit 3; say "sum 3" "sum 4"', status=1)
    assert "going on without the slowed launch" in done.stderr and "answers differ" in done.stdout


def test_a_report_that_the_shell_asks_for_is_not_timed(attempt, monkeypatch):
    monkeypatch.setenv("PROGRESS_REPORT", "mine")
    attempt('[ "$PROGRESS_MODE" = off ] || echo "${PROGRESS_REPORT##*/}" >>reports', rounds=1)
    assert Path("reports").read_text() == "stalls-off.json\nstalls-on.json\n\n"


@pytest.fixture
def on_mpichs_link(attempt, monkeypatch):
    Path("overlap_link").write_text('#!/bin/sh\nshift; exec "$@"\n')
    Path("mpiexec").write_text("#!/bin/sh\necho HYDRA build details:\n")
    for name in ("overlap_link", "mpiexec"):
        Path(name).chmod(0o755)
    monkeypatch.setattr(launch, "_HUNG_S", 0.3)
    return {"launcher": f"./overlap_link {Path.cwd()}/mpiexec", "rounds": 1}


def test_a_plain_launch_that_hangs_on_the_link_is_repeated(attempt, on_mpichs_link):
    done = attempt('[ $n = 3 ] && echo t=9 && sleep 600; echo t=2; echo done', "--timer",
                   r"t=(\d)", "--format", "json", **on_mpichs_link)
    assert json.loads(done.stdout)["seconds"]["off"] == [2] and "does not count" in done.stderr


def test_a_launch_that_hangs_after_its_last_line_gives_its_own_time(attempt, on_mpichs_link):
    done = attempt('say t=3 t=2; echo sum 3; [ "$PROGRESS_MODE" != off ] || sleep 600', "--timer",
                   r"t=(\d)", **on_mpichs_link)
    assert "Speed-up: 1.50" in done.stdout and "Answers agree on 1 line" in done.stdout


def test_there_is_no_verdict_if_every_plain_launch_hangs(attempt, on_mpichs_link, monkeypatch):
    monkeypatch.setattr(launch, "_TRIES", 1)
    done = attempt('[ $n -lt 3 ] || sleep 600', status=1, **on_mpichs_link)
    assert "there is no baseline" in done.stderr and not done.stdout


@pytest.mark.parametrize("stream", [1, 2])
def test_the_timer_is_the_first_group_of_the_last_match(attempt, stream):
    done = attempt(rf'say "solve 9 1\nsolve 3.0 7" "solve 9 1\nsolve 1.5E0 7" >&{stream}',
                   "--timer", r"^solve (\S+) (\d)$", "--format", "json", rounds=6)
    result = json.loads(done.stdout)
    assert result["seconds"] == {"off": [3] * 6, "on": [1.5] * 6} and result["verdict"] == "faster"


@pytest.mark.parametrize("words, status, message", [
    (["--timer", "t=("], 2, "--timer: 't=(' is not a valid regular expression"),
    (["--timer", r"t=\d"], 2, "has no group"),
    (["--answer", "E"], 2, "--answer: 'E' has no group"),
    (["--tolerance", 0.1], 2, "add --answer"),
    (["--timer", r"total (\d)"], 1, r"--timer 'total (\d)' matches nothing"),
    (["--answer", r"total (\d)"], 1, r"--answer 'total (\d)' matches nothing"),
    (["--timer", r"t=(\d)"], 1, "--timer found '0'"),
    (["--timer", r"wall (\S+)"], 1, "--timer found '0:01:02'"),
    (["--answer", r"wall (\S+)"], 1, "must be numbers")])
def test_a_wrong_pattern_costs_at_most_one_launch(attempt, words, status, message):
    assert message in attempt("echo t=0 wall 0:01:02", *words, status=status).stderr
    assert not Path("count").exists() if status == 2 else Path("count").read_text() == "\n"


def test_plain_launches_that_disagree_are_not_blamed_on_progress(attempt):
    done = attempt('echo "E = $n"', *ENERGY, status=1)
    assert "raise --tolerance" in done.stderr and "E = 3\nE = 6" in done.stderr and not done.stdout


def test_the_preloads_reason_for_no_report_is_passed_on(attempt):
    said = "libprogress: this MPI is not built in; add it with -DOVERLAP_EXTRA_MPIS"
    error = attempt(f"echo '{said}' >&2; seq 50 >&2", prelude="", status=1).stderr
    assert "wrote no progress report" in error and error.endswith(f"{said}\n")


@pytest.mark.parametrize("complaint, hinted", [
    ("mpi4py.MPI.Exception: MPI_ERR_WIN: invalid window", True),
    ("mpi4py.MPI.Exception: MPI_ERR_RANK: invalid rank", False),
    ("MPI_ERR_WIN: invalid window", False)])
def test_mpi4pys_thread_level_is_named_when_a_window_fails(attempt, complaint, hinted):
    error = attempt(f"echo '{complaint}' >&2; exit 1", status=1).stderr
    assert ("mpi4py.rc.thread_level" in error) == hinted
