"""Checks that the launches with progress on give the answer of those with it off."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import Failure
from ..formatting import count
from ..jobs import PRELOAD_NOTICE
from .fields import Expected, has_number
from .launch import Launch
from .patterns import Pattern, as_number, no_match
from .times import TIME, without_times

# Enough to see what changed; -o keeps the whole output.
_LINES_SHOWN = 10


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
    return f"{before.rstrip()} {TIME}{after}"


def _lines(launch: Launch, stream: int, timer: Pattern | None) -> list[str]:
    text = PRELOAD_NOTICE.sub("", launch.streams()[stream])
    if timer:
        text = timer.sub(_without_time, text)
    return list(filter(None, map(str.rstrip, text.split("\n"))))


def _agreement(streams: list[Expected], times: list[str]) -> Comparison:
    """A line that has lost its only number, as "took 1.5 s" has, says nothing of the answer."""
    compared = sum(repeats for each in streams for line, repeats in each.same.items()
                   if TIME not in line or has_number((line,)))
    compared += sum(has_number(template) or None not in template
                    for each in streams for template in each.templates)
    if not compared:
        return Comparison(0, "Answers were not compared: the program printed no result that stays "
                             "the same with progress off. Name one with --answer.")
    left_out = []
    if times:
        left_out.append(f"the times in {count(len(times), 'line')}, which a slowed launch showed "
                        f"to be times, as in {times[0].strip()!r}")
    if varying := [(each, template) for each in streams for template in each.templates
                   if None in template]:
        stream, first = varying[0]
        left_out.append(f"{count(sum(template.count(None) for _, template in varying), 'field')} "
                        f"that varied with progress off too, as in {stream.example(first)!r}")
    if occasional := sum(len(each.occasional) for each in streams):
        left_out.append(f"{count(occasional, 'line')} that only some launches with progress off "
                        "printed")
    remark = (f" Left out: {', and '.join(left_out)}. If a result is there, name it with --answer."
              if left_out else "")
    return Comparison(compared, f"Answers agree on {count(compared, 'line')} of output.{remark}")


def compare_lines(off: list[Launch], slowed: list[Launch], on: list[Launch],
                  timer: Pattern | None) -> Comparison:
    outputs = [without_times(*([_lines(launch, stream, timer) for launch in launches]
                               for launches in (off, slowed, on))) for stream in (0, 1)]
    streams = [Expected(output.off) for output in outputs]
    agreement = _agreement(streams, [line for output in outputs for line in output.times])
    for index, launch in enumerate(on):
        lacking: list[str] = []
        further: list[str] = []
        for output, expected in zip(outputs, streams):
            missing, extra = expected.differences(output.on[index])
            lacking += [line if isinstance(line, str) else expected.example(line)
                        for line in missing[:_LINES_SHOWN]]
            further += extra
        if lacking or further:
            return Comparison(
                agreement.compared, f"The launch {launch.name!r} printed other lines "
                f"than all {len(off)} with progress off:", launch.name, lacking[:_LINES_SHOWN],
                further[:_LINES_SHOWN])
    return agreement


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
