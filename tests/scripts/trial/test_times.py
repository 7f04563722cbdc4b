"""Telling times from answers with a slowed launch. In these outputs, | ends a line."""

import pytest

from overlap_tools.trial.fields import Expected
from overlap_tools.trial.times import without_times


def differences(plain, slowed, on):
    output = without_times(2 * [plain.split("|")], [slowed.split("|")], [on.split("|")])
    missing, extra = Expected(output.off).differences(output.on[0])
    return [" ".join(line.split()) for line in extra] or missing


PROFILE = "main 1 0.00 4.00|solve 8 3.00 3.60|wait_1 9 0.50 0.50|setup 1 0.00 0.30|sum 4 0.09 0.09"
SLOWED = "main 1 0.00 20.0|solve 8 15.0 18.0|wait_1 9 2.50 2.50|setup 1 0.03 1.50|sum 4 0.40 0.40"
FASTER = "main 1 0.01 3.50|solve 8 3.00 3.10|setup 1 0.00 0.30|sum 4 0.09 0.09|pack 2 0.08 0.08"
PHASES, SLOW_PHASES = "a: 0.31|b: 1.20|c: 0.50|", "a: 1.50|b: 6.10|c: 2.40|"


@pytest.mark.parametrize("plain, slowed, on", [
    ("E 5 in 2 s", "E 5 in 11 s", "E 5 in 1 s"), ("took 0.00s.", "took 0.02s.", "took 0.01s."),
    ("3 GB/s", "1 GB/s", "4 GB/s"), ("after 0:00:02", "after 0:00:09", "after 0:00:01"),
    ("step 1: 0 s|x|step 2: 2 s", "step 1: 0 s|x|step 2: 9 s", "step 1: 1 s|x|step 2: 1 s"),
    (PHASES + "d: 0.00", SLOW_PHASES + "d: 0.00", PHASES + "d: 0.01"),
    (PROFILE, SLOWED, FASTER)])
def test_what_moves_with_the_timing_is_left_out(plain, slowed, on):
    assert not differences(plain, slowed, on)


@pytest.mark.parametrize("plain, slowed, on, shown", [
    ("E 5 in 2 s", "E 5 in 11 s", "E 6 in 1 s", "E 6 in <time> s"),
    ("Half-life 76 s", "Half-life 76 s", "Half-life 99 s", "Half-life 99 s"),
    (PHASES + "errors: 0", SLOW_PHASES + "errors: 0", PHASES + "errors: 1", "errors: 1"),
    (PHASES + "drift: 0.00", SLOW_PHASES + "drift: 0.00", PHASES + "drift: 0.40", "drift: 0.40"),
    (PHASES + "mass: 0.90", SLOW_PHASES + "mass: 0.90", PHASES + "mass: 0.91", "mass: 0.91"),
    (PHASES + "x", SLOW_PHASES + "x", PHASES + "lost: 0.01|x", "lost: 0.01"),
    (PROFILE, SLOWED, FASTER.replace("solve 8", "solve 7"), "solve 7 <time> <time>"),
    (PROFILE, SLOWED, FASTER + "|ERROR: bad sum", "ERROR: bad sum"),
    (PROFILE, SLOWED, FASTER + "|wrong 1 2 0", "wrong 1 2 0"),
    ("check passed", "check failed", "check failed", "check failed"),
    ("done", "done|MISMATCH at 3", "done|MISMATCH at 3", "MISMATCH at 3"),
    ("step 1 E 5|step 2 E 6", "step 1 E 5", "step 1 E 5|step 2 E 7", "step 2 E 7"),
    ("rank 0 E 5|rank 1 E 70", "rank 1 E 70|rank 0 E 5", "rank 0 E 6|rank 1 E 70", "rank 0 E 6")])
def test_a_changed_answer_is_still_caught(plain, slowed, on, shown):
    assert differences(plain, slowed, on) == [shown]
