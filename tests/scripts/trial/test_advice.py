"""The verdict and the next step, from made-up measurements of a run of ten seconds."""

import pytest

from overlap_tools.trial.advice import Measurements, meaning, next_step, thread_notes
from overlap_tools.trial.answers import Comparison


def report(wait_s, unserved_s=None, placement="shared", wall_s=10, **more):
    ranks = [{"wait_s": wait_s, "unserved_s": unserved_s and 0, "placement": placement},
             {"wait_s": 0, "unserved_s": unserved_s, "placement": placement}]
    return {"wall_s": wall_s, "wait_s": wait_s / 2, "per_rank": [rank | more for rank in ranks]}


def measured(on, before=report(5), after=report(5), compared=1, own_timer=False):
    return Measurements({"off": [10] * len(on), "on": on}, {"off": before, "on": after},
                        Comparison(compared, ""), own_timer)


@pytest.mark.parametrize("on, gain, answer", [
    ([5] * 9, 2, "faster"), ([20] * 9, 0.5, "slower"), ([5] * 8 + [50], 2, "faster"),
    ([8] * 6 + [11] * 3, 1.25, "no clear difference"), ([9.95] * 9, 1.005, "no clear difference"),
    ([5] * 5, 2, "too few rounds")])
def test_the_verdict_follows_the_interval(on, gain, answer):
    found = measured(on)
    assert (found.speedup.value, found.verdict) == (pytest.approx(gain, abs=1e-3), answer)


@pytest.mark.parametrize("low, middle, high, said", [
    (0.77, 0.9, 1.01, "A loss is likely"), (1.01, 1.1, 1.3, "A gain is likely"),
    (0.99, 1, 1.015, "within 2%"), (0.8, 0.97, 1.2, "vary too much"),
    (0.8, 1.005, 1.01, "vary too much")])
def test_an_unclear_interval_says_which_way_it_leans(low, middle, high, said):
    found = measured([10 / low] * 2 + [10 / middle] * 5 + [10 / high] * 2)
    assert found.verdict == "no clear difference" and said in meaning(found)


SAME, SLOWER = [10] * 9, [12] * 9


@pytest.mark.parametrize("found, step, reason", [
    (measured([8] * 9), "switch it on", "saves 20%"),
    (measured([8] * 9, compared=0), "check the results", "switch it on"),
    (measured([8] * 5), "run it again", "--rounds 6"),
    (measured([8] * 6 + [11] * 3), "leave it off for now", "25%"),
    (measured(SAME, report(0.2)), "leave it off", "more than 2% of the run"),
    (measured(SAME, report(0.2, 7)), "leave it off", "little to gain"),
    (measured(SAME, report(8, 0.1), report(7)), "leave it off", "unserved for 1%"),
    (measured(SAME, report(8, 0.1), report(1)), "reserve a core", "and 10% with it on"),
    (measured([8] * 9, after=report(5, off_because="no membarrier")), "leave it off",
     "say nothing about progress: no membarrier."),
    (measured(SAME, report(8, 7), report(8)), "reserve a core", "unserved for 70%"),
    (measured(SLOWER, report(8, 7)), "reserve a core", "overlap_bind --progress core"),
    (measured(SAME, report(8, 7), report(8, 0, "dedicated")), "leave it off", "a core of its own"),
    (measured(SAME, report(8), report(2)), "reserve a core", "80% of the run, and 20%"),
    (measured(SAME, report(3), report(2)), "leave it off", "30% of the run, and 20%"),
    (measured(SLOWER), "leave it off", "did not make the program faster"),
    (measured([10.24] * 9), "leave it off", "an input that runs longer"),
    (measured([10.24] * 9, own_timer=True), "leave it off", "did not make the program faster"),
    (measured(SAME, report(1, wall_s=2)), "leave it off", "Only 20% of a launch")])
def test_the_next_step_follows_the_measurements(found, step, reason):
    assert next_step(found).startswith(step) and reason in next_step(found)


def test_unserved_time_that_one_rank_cannot_know_is_no_evidence():
    before = report(8, 0.1)
    before["per_rank"][0]["unserved_s"] = None
    assert "unserved" not in next_step(measured(SAME, before, report(8)))


def test_the_threads_state_is_shown_where_it_explains_a_result():
    after = report(5, wake_sources=["doorbell", "timer"])
    assert not thread_notes(measured([8] * 9, after=after))
    after["per_rank"][1]["off_because"] = "no membarrier"
    assert thread_notes(measured(SAME, after=after)) == [
        "The thread stayed off on 1 of 2 ranks: no membarrier.",
        "What could wake the thread on 1 of 2 ranks: doorbell, timer."]
