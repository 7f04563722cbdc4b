"""Checks that the launches with progress on give the answer of those with it off."""

import difflib
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import Failure
from ..formatting import count
from .launch import Launch
from .patterns import Pattern, as_number, no_match

# Enough to see what changed; -o keeps the whole output.
_LINES_SHOWN = 10
# Finding a line's counterpart is quadratic, so it takes this many lines, and characters of each.
_CANDIDATES = 200
# A coarse time can be the same in every plain launch: a clock's, one with a unit, or a named one.
_NUMBER = r"\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_TIME = re.compile(
    rf"(?<![\w.])(?:\d+:\d\d(?::\d\d)?(?:\.\d+)?"
    rf"|{_NUMBER}(?= ?(?:[mµun]?s|[mµu]?secs?|seconds?|min|minutes?|% CPU)\b))"
    rf"|\b(?:(?:wall|cpu|total|run) ?time|elapsed|took)\b[^\d\n]{{0,16}}{_NUMBER}", re.IGNORECASE)


@dataclass(frozen=True)
class Comparison:
    compared: int  # Lines or numbers.
    summary: str
    launch: str | None = None  # The first that differs.
    off: list[str] = field(default_factory=list)  # The lines that differ, from each side.
    on: list[str] = field(default_factory=list)


def _without_time(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0]
    before, after = (match.string[match.start():match.start(1)],
                     match.string[match.end(1):match.end()])
    return f"{before.rstrip()} <time>{after}"


def _lines(launch: Launch, timer: Pattern | None) -> Counter[str]:
    """Counted and not listed, since the ranks' lines arrive in any order."""
    text = launch.streams()[0]
    if timer:
        text = timer.sub(_without_time, text)
    return Counter(filter(None, map(str.rstrip, text.split("\n"))))


def _timeless(line: str) -> str:
    return " ".join(_TIME.sub("<time>", line).split()) if _TIME.search(line) else line


def _cancel_times(missing: Counter[str], others: Counter[str]) -> list[str]:
    """Takes out of both the pairs of lines that differ only in a time, and gives the first's."""
    if not missing:
        return []
    waiting = defaultdict(list)
    for line in others.elements():
        waiting[_timeless(line)].append(line)
    pairs = [(line, alike.pop()) for line in missing.elements()
             if (alike := waiting.get(_timeless(line)))]
    missing -= Counter(line for line, _ in pairs)
    others -= Counter(line for _, line in pairs)
    return [line for line, _ in pairs]


def _counterparts(missing: list[str], others: Counter[str]) -> list[str]:
    candidates = [line[:_CANDIDATES] for line in others][:_CANDIDATES]
    whole = dict(zip(candidates, others))
    return list(dict.fromkeys(whole[near] for line in missing for near in
                              difflib.get_close_matches(line[:_CANDIDATES], candidates, 1, 0.4)))


def compare_lines(off: list[Launch], on: list[Launch], timer: Pattern | None) -> Comparison:
    first = _lines(off[0], timer)
    shared, steady = first, True
    for launch in off[1:]:
        lines = _lines(launch, timer)
        shared, steady = shared & lines, steady and lines == first
    timed: Counter[str] = Counter()
    for launch in on:
        lines = _lines(launch, timer)
        missing, others = shared - lines, lines - shared
        timed |= Counter(_cancel_times(missing, others))
        # A further line is a difference only where the plain output never varies.
        if missing or (steady and others):
            shown = list(missing)[:_LINES_SHOWN]
            return Comparison(
                shared.total(), f"The launch {launch.name!r} printed other lines than all "
                f"{len(off)} with progress off:", launch.name, shown,
                list(others)[:_LINES_SHOWN] if steady else _counterparts(shown, others))
    compared = (shared - timed).total()
    if not compared:
        return Comparison(0, "Answers were not compared: no line of standard output stays the "
                             "same. Name the result with --answer.")
    left_out = []
    if varying := first.total() - shared.total():
        left_out.append(f"{count(varying, 'line')} that varied with progress off too")
    if timed:
        left_out.append(f"{count(timed.total(), 'line')} in which only a time changed, such as "
                        f"{next(iter(timed)).strip()!r}")
    remark = (f" Left out: {', and '.join(left_out)}. If a result is there, name it with --answer."
              if left_out else "")
    return Comparison(compared, f"Answers agree on {count(compared, 'line')} of output.{remark}")


class _Number(NamedTuple):
    label: str  # What stands before it on its line.
    value: float | None
    line: str


def _numbers(launch: Launch, answer: Pattern) -> list[_Number]:
    found = []
    for text in launch.streams():
        start = end = 0
        for match in answer.finditer(text):
            for group in range(1, answer.groups + 1):
                if (at := match.start(group)) < 0:
                    continue
                if not start <= at < end:
                    start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
                    end = len(text) if end < 0 else end
                    line = text[start:end]
                found.append(_Number(text[max(start, at - 80):at], as_number(match[group]), line))
    return found


def check_numbers(launch: Launch, answer: Pattern) -> list[_Number]:
    """The numbers of a launch with progress off, in which the pattern must make sense."""
    found = _numbers(launch, answer)
    if not found:
        raise no_match("--answer", answer, launch)
    if wrong := next((each for each in found if each.value is None), None):
        raise Failure(f"--answer's groups must be numbers, but one is not in this line of the "
                      f"launch {launch.name!r}:\n{wrong.line}")
    return found


def _close(a: float | None, b: float | None, tolerance: float) -> bool:
    return a is not None and b is not None and (
        math.isclose(a, b, rel_tol=tolerance) or (math.isnan(a) and math.isnan(b)))


def _differing(a: list[_Number], b: list[_Number], tolerance: float) -> list[list[str]]:
    """Each side's lines, or nothing if they agree, in the order printed or in any other."""
    def unlike(first: list[_Number], second: list[_Number]) -> list[list[_Number]]:
        pairs = [(x, y) for x, y in zip(first, second) if not _close(x.value, y.value, tolerance)]
        return [[*(x for x, _ in pairs), *first[len(second):]],
                [*(y for _, y in pairs), *second[len(first):]]]

    def by_label(numbers: list[_Number]) -> list[_Number]:
        return sorted(numbers, key=lambda each: (each.label, each.value or 0))

    sides = min(unlike(a, b), unlike(by_label(a), by_label(b)),
                key=lambda found: sum(map(len, found)))
    return [list(dict.fromkeys(each.line for each in side))[:_LINES_SHOWN]
            for side in sides] if any(sides) else []


def compare_numbers(off: list[Launch], on: list[Launch], answer: Pattern,
                    tolerance: float) -> Comparison:
    expected = check_numbers(off[0], answer)
    for launch in off[1:]:
        if lines := _differing(expected, check_numbers(launch, answer), tolerance):
            raise Failure("\n".join([
                f"the answers of {off[0].name!r} and {launch.name!r} are more than {tolerance:g} "
                "apart with progress off, so progress cannot be judged; raise --tolerance, or "
                "narrow --answer", *lines[0], *lines[1]]))
    for launch in on:
        if lines := _differing(expected, _numbers(launch, answer), tolerance):
            return Comparison(len(expected), f"The launch {launch.name!r} gave other numbers than "
                              f"those with progress off, beyond {tolerance:g}:", launch.name,
                              lines[0], lines[1])
    return Comparison(len(expected),
                      f"Answers agree on {count(len(expected), 'number')}, within {tolerance:g}.")
