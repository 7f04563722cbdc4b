"""Matching lines across launches. In these outputs, | ends a line."""

import pytest

from overlap_tools.trial.fields import Expected

RANKS = ["rank 0 E 5 t 0.1|rank 1 E 7 t 0.2", "rank 1 E 7 t 0.3|rank 0 E 5 t 0.4"]
DRIFTING = ["step 0 E 1.0 t 3|step 1 E 2.01 t 4", "step 0 E 1.0 t 5|step 1 E 2.02 t 6"]
DATED = ["Mon on alpha: sum 3", "Tue on beta: sum 3"]
UNEVEN = ["step 1 E 5 t 1|step 2 E 6 t 2", "step 1 E 5 t 3|step 2 E 6 t 4|step 3 E 7 t 5"]


@pytest.mark.parametrize("plain, on, extra", [
    (RANKS, "rank 1 E 7 t  9.0|rank 0 E 5 t 10.0", []),
    (RANKS, "rank 0 E 7 t 0.1|rank 1 E 5 t 0.2", ["rank 0 E 7 t 0.1", "rank 1 E 5 t 0.2"]),
    (RANKS, "rank 0 E 5 t 0.1|rank 1 E 7 t nan", ["rank 1 E 7 t nan"]),
    (DRIFTING, "step 0 E 1.0 t 1|step 1 E 2.03 t 1", []),
    (DRIFTING, "step 0 E 1.1 t 1|step 1 E 2.01 t 1", ["step 0 E 1.1 t 1"]),
    (DATED, "Wed on gamma: sum 3", []), (DATED, "Mon on alpha: sum 4", ["Mon on alpha: sum 4"]),
    (UNEVEN, "step 1 E 5 t 9|step 2 E 6 t 9", []),
    (UNEVEN, "step 1 E 5 t 9|step 2 E 9 t 9", ["step 2 E 9 t 9"]),
    (["ok", "ok|retry after 1", "ok|retry after 2"], "ok|retry after 3|retry after 4", []),
    (["ok", "ok|retry now"], "ok|check failed", ["check failed"])])
def test_only_what_varies_between_plain_launches_is_left_out(plain, on, extra):
    missing, found = Expected([text.split("|") for text in plain]).differences(on.split("|"))
    assert found == extra and (extra or not missing)


def test_a_line_with_a_time_must_still_be_there():
    expected = Expected([["took 1 s"], ["took 2 s"]])
    (missing,), extra = expected.differences([])
    assert expected.example(missing) == "took 1 s" and not extra
