"""From a trial's measurements to its verdict and the next step. Pure."""

import math
from collections import Counter
from dataclasses import dataclass
from operator import sub
from statistics import median

from ..formatting import number
from ..intervals import MARGIN, MIN_SAMPLES, Estimate, paired_speedup
from .answers import Comparison
from .launch import Report

DIFFER = "answers differ"
# The preload's start and end can take this long, however short the program is.
_FIXED_COST_S = 0.25
# A gain below this share of the run is not worth a core, nor more rounds.
_WORTHWHILE = 0.05
# A gain or a loss is likely if this share of the interval is on its side of 1.
_LIKELY = 0.75
_MEANINGS = {DIFFER: "Progress may change this program's result.",
             "faster": "Progress helps.",
             "slower": "Progress costs time.",
             "too few rounds": "No verdict on speed."}
_TOO_SHORT = "leave it off for a run this short, and try --timer or an input that runs longer."


@dataclass(frozen=True)
class Measurements:
    seconds: dict[str, list[float]]  # For "off" and "on", by round.
    reports: dict[str, Report]
    answers: Comparison
    own_timer: bool = False

    @property
    def speedup(self) -> Estimate:
        return paired_speedup(self.seconds["off"], self.seconds["on"])

    @property
    def verdict(self) -> str:
        if self.answers.launch:
            return DIFFER
        if not self.speedup.interval:
            return "too few rounds"
        return {1: "faster", -1: "slower", 0: "no clear difference"}[self.speedup.side()]


def meaning(found: Measurements) -> str:
    """The sentence after the verdict."""
    gain = found.speedup
    if found.verdict in _MEANINGS or not gain.interval:
        return _MEANINGS[found.verdict]
    low, high = map(math.log, gain.interval)
    if max(-low, high) <= math.log1p(MARGIN):
        return f"Any gain or loss is within {MARGIN:.0%}."
    for word, reach, side in (("gain", high, gain.value > 1), ("loss", -low, gain.value < 1)):
        if side and reach >= _LIKELY * (high - low):
            return (f"A {word} is likely, but a verdict needs the whole interval to be more than "
                    f"{MARGIN:.0%} from 1.")
    return "The launches vary too much to tell a gain from a loss."


def share(seconds: float, report: Report) -> float:
    return float(seconds / report["wall_s"]) if report["wall_s"] else 0.0


def unserved_s(report: Report) -> float | None:
    """The worst rank's, since it holds up the others. Unknown unless every rank knows its own."""
    times = [rank.get("unserved_s") for rank in report.get("per_rank", [])]
    return None if None in times else max(times, default=None)


def _stalled(report: Report) -> float:
    return share(max([report["wait_s"], *(rank["wait_s"] for rank in report.get("per_rank", []))]),
                 report)


def _ran_nowhere(on: Report) -> bool:
    return bool(on["per_rank"]) and all(rank.get("off_because") for rank in on["per_rank"])


def thread_notes(found: Measurements) -> list[str]:
    """What the report says about the thread, where that may explain the result."""
    ranks = found.reports["on"]["per_rank"]
    reasons = Counter(rank["off_because"] for rank in ranks if rank.get("off_because"))
    notes = [f"The thread stayed off on {many} of {len(ranks)} ranks: {reason.rstrip('.')}."
             for reason, many in reasons.items()]
    if found.verdict in ("slower", "no clear difference"):
        sources = Counter(", ".join(rank["wake_sources"]) for rank in ranks
                          if rank.get("wake_sources") and not rank.get("off_because"))
        notes += [f"What could wake the thread on {many} of {len(ranks)} ranks: {names}."
                  for names, many in sources.items()]
    return notes


def _without_a_gain(off: Report, on: Report) -> str:
    """States what was measured. Why the ranks stall is not among that."""
    stalled, left, unserved = _stalled(off), _stalled(on), unserved_s(off)
    if stalled < _WORTHWHILE:
        return (f"leave it off. No rank stalls in MPI for more than {stalled:.0%} of the run, so "
                "there is little to gain.")
    evidence = f"The worst rank stalls for {stalled:.0%} of the run, and {left:.0%} with it on"
    if unserved is not None:
        evidence += f"; work lay unserved for {share(unserved, off):.0%} of the run"
    running = [rank for rank in on["per_rank"] if not rank.get("off_because")]
    if running and all(rank["placement"] == "dedicated" for rank in running):
        return ("leave it off. Even a thread with a core of its own did not make the program "
                f"faster. {evidence}.")
    # Each side is one launch, so a smaller fall in the stalls may be noise.
    if share(unserved or 0, off) >= _WORTHWHILE or stalled - left >= max(_WORTHWHILE, left):
        return (f"reserve a core for the thread, and try again. {evidence}, so there may be time "
                "to gain, and the thread shares a core with the compute. Run fewer ranks or "
                "threads on each node, and end --launcher with: overlap_bind --progress core")
    return f"leave it off, since it did not make the program faster. {evidence}."


def next_step(found: Measurements) -> str:
    off, on = found.reports["off"], found.reports["on"]
    verdict, gain = found.verdict, found.speedup
    if verdict == DIFFER:
        return ("leave it off until the difference is explained. If what differs is no result, "
                "such as the memory in use, or is rounding that follows the order of messages, "
                "name the result with --answer and --tolerance. If not, look for a buffer that is "
                "used before its operation ends.")
    if _ran_nowhere(on):
        return ("leave it off. No rank ran the thread, so these times say nothing about progress: "
                f"{on['per_rank'][0]['off_because'].rstrip('.')}.")
    if verdict == "too few rounds":
        return f"run it again with --rounds {MIN_SAMPLES} or more, which an interval needs."
    if verdict == "faster":
        check = "" if found.answers.compared else "check the results, then "
        return (f"{check}switch it on, since it saves {1 - 1 / gain.value:.0%} of the time: put "
                "progress_run before the program.")
    launch_s = median(found.seconds["off"])
    added_s = median(map(sub, found.seconds["on"], found.seconds["off"]))
    if not found.own_timer and verdict == "slower" and added_s < _FIXED_COST_S:
        return (f"{_TOO_SHORT} Progress adds {number(added_s)} s, which may be only the preload's "
                "start and end.")
    if verdict != "slower" and gain.value > 1 + _WORTHWHILE:
        return (f"leave it off for now, and run more --rounds. The median gain is "
                f"{gain.value - 1:.0%}, but the launches vary too much to trust it.")
    if not found.own_timer and off["wall_s"] < launch_s / 2:
        return (f"{_TOO_SHORT} Only {off['wall_s'] / launch_s:.0%} of a launch lies between "
                "MPI_Init and MPI_Finalize.")
    return _without_a_gain(off, on)
