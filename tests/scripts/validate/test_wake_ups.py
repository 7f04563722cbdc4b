"""What the step says of made-up measurements and settings."""

import pytest

from overlap_tools.results.model import Values
from overlap_tools.validate.wake_ups import finding

STARVED = Values(latency_us=30_000, compute_us=40_000)
RANKS = [{"wake_sources": ["timer"]}, {"wake_sources": ["ucx", "timer"]}]


def said(latency_us, scheduler="", nodes=2, none=STARVED, idle_us=20, ranks=RANKS):
    thread = Values(comm_us=idle_us, latency_us=latency_us, latency_mean_us=900, slowdown=1.03)
    return finding(none, thread, nodes, ranks, scheduler)


def test_the_latency_decides_and_the_cost_is_given():
    assert said(50) == (
        "wake-ups work between two nodes: a computing rank answers in 50 us (mean 900), 2.5x an "
        "idle one's 20 us, and its compute takes 1.03x as long; its thread is woken by: ucx, timer")
    assert said(800).startswith("wake-ups are late between two nodes")
    assert "within one node" in said(50, nodes=1) and "--launcher" in said(50, nodes=1)
    assert "cannot be judged" in said(20, none=STARVED._replace(latency_us=20))


def test_a_latency_that_proves_nothing_is_no_success():
    assert said(9000, idle_us=11_000).startswith("even an idle rank answers slowly")
    assert said(50, ranks=RANKS[:1]).startswith("only the timer wakes the thread")


@pytest.mark.parametrize("kernel, granularity, latency_us, remark", [
    ("4.18.0-553.el8", 15_000_000, 800, "raised to 15 ms"), ("4.18.0", 4_000_000, 800, None),
    ("5.14.0", "", 800, "only root can read"), ("5.14.0", "", 50, None), ("6.8.0", "", 800, None)])
def test_the_wake_up_granularity_is_named_where_it_matters(kernel, granularity, latency_us, remark):
    text = said(latency_us, "[0] scheduler 6.12.1 granularity: latency:\n"
                f"[1] scheduler {kernel} granularity:{granularity} latency:24000000\n")
    assert ("sched_wakeup_granularity_ns" in text) == bool(remark) and (remark or "") in text
