"""The step that shows whether the progress thread is woken when work arrives, and at what cost."""

import re
from typing import Any

from ..errors import Failure
from ..files import read_versioned_json
from ..results.model import Values
from .benchmarks import measure
from .step import Context, Step

# Without progress a read waits for the target's whole compute phase; with it, for a poll. The two
# are a hundred times apart, so noise cannot bridge this factor.
_CLEAR_GAIN = 4
# A wake-up adds tens of microseconds, or a few idle latencies on a slow machine. Waiting for the
# timer or for the end of a time slice adds a millisecond or more.
_PROMPT_US = 250
_PROMPT_FACTOR = 3
# Beside a longer idle latency, as on busy nodes, that millisecond would pass for prompt.
_SLOWEST_IDLE_US = 500
# EEVDF replaced CFS, and with it the wake-up granularity.
_FIRST_EEVDF = (6, 6)
_USUAL_LATENCY_NS = 24_000_000
# Linux 5.13 moved the settings to debugfs, which only root can read.
_SHOW_SCHEDULER = """setting() {
  cat /proc/sys/kernel/sched_$1 /sys/kernel/debug/sched/$1 2>/dev/null || :
}
echo "scheduler $(uname -r) granularity:$(setting wakeup_granularity_ns) \
latency:$(setting latency_ns)"
"""
_SCHEDULER = re.compile(r"\bscheduler (\d+)\.(\d+)\S* granularity:(\d*) latency:(\d*)")


def scheduler_remark(output: str, is_late: bool) -> str:
    """From each node's settings.

    CFS puts a woken thread half of sched_latency_ns ahead of the running one, and lets it preempt
    only if that lead is more than the wake-up granularity.
    """
    nodes = [(granularity, latency) for major, minor, granularity, latency
             in _SCHEDULER.findall(output) if (int(major), int(minor)) < _FIRST_EEVDF]
    for granularity, latency in nodes:
        if granularity and 2 * int(granularity) >= int(latency or _USUAL_LATENCY_NS):
            return (f"sched_wakeup_granularity_ns is raised to {int(granularity) / 1e6:g} ms, so a "
                    "thread that shares its rank's core cannot preempt it in time: lower the "
                    "setting, or give the thread a core with overlap_bind --progress core")
    if is_late and any(not granularity for granularity, _ in nodes):
        return ("a raised sched_wakeup_granularity_ns would explain this, but only root can read "
                "it, in /sys/kernel/debug/sched/wakeup_granularity_ns")
    return ""


def finding(none: Values, thread: Values, nodes: int, ranks: list[dict[str, Any]],
            scheduler: str) -> str:
    """From overlap_passive's two modes, the report's ranks, and what _SHOW_SCHEDULER printed."""
    idle, median, mean = thread.comm_us, thread.latency_us, thread.latency_mean_us
    if not (idle and median and mean and thread.slowdown and none.latency_us and none.compute_us):
        raise Failure("overlap_passive gave no latency for one of its modes")
    is_late = median > max(idle + _PROMPT_US, idle * _PROMPT_FACTOR)
    sources = [name for rank in ranks[-1:] for name in rank.get("wake_sources") or []]
    if none.latency_us * _CLEAR_GAIN < none.compute_us:
        verdict = "this MPI answers without a thread, so wake-ups cannot be judged"
    elif is_late:
        verdict = "wake-ups are late"
    elif sources == ["timer"]:
        verdict = "only the timer wakes the thread"
    elif idle > _SLOWEST_IDLE_US:
        verdict = "even an idle rank answers slowly, so wake-ups cannot be judged"
    else:
        verdict = "wake-ups work"
    return "; ".join(filter(None, [
        f"{verdict} {'between two nodes' if nodes > 1 else 'within one node'}: a computing rank "
        f"answers in {median:,.0f} us (mean {mean:,.0f}), {median / idle:.1f}x an idle one's "
        f"{idle:,.0f} us, and its compute takes {thread.slowdown:.2f}x as long",
        f"its thread is woken by: {', '.join(sources)}" if sources else "",
        scheduler_remark(scheduler, is_late),
        "" if nodes > 1 else "to test the network, give a --launcher that puts two ranks on two "
        "nodes"]))


def _wake_ups(context: Context) -> str:
    report = context.folder / f"{context.name}.json"
    # Not every launcher passes its environment on to other nodes.
    run = measure(context, "overlap_passive", 2, "--modes", "none,progress", "--window", "create",
                  wrapper=["env", "PROGRESS_MODE=on", f"PROGRESS_REPORT={report}",
                           context.settings.installation.program("progress_run")])
    # Under PROGRESS_LOCAL each rank writes its own, with its number after the name.
    ranks = [rank for path in sorted(context.folder.glob(f"{report.name}*"))
             for rank in read_versioned_json(path)["per_rank"]]
    if not ranks:
        raise Failure("the preload wrote no report, so it was not active")
    if reason := next(filter(None, (rank.get("off_because") for rank in ranks)), None):
        raise Failure(f"the thread stayed off: {reason}")
    values = {cell.case.mode: cell.values for cell in run.cells}
    return finding(values["none"], values["progress"], run.cells[0].case.nodes or 1, ranks,
                   context.launch(2, ["sh", "-c", _SHOW_SCHEDULER]))


STEP = Step("wake-ups", "whether the progress thread is woken in time, and what that costs",
            _wake_ups)
