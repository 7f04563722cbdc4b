"""AMD GPU clocks, through rocm-smi.

A GPU's setting is one value: a performance level such as "auto", or "manual" with the clocks that
it holds, as in "manual sclk=1700MHz mclk=1600MHz".
"""

import re
from collections.abc import Iterator

from ..errors import Failure
from .knob import Knob, Missing, run_tool

_RESTORABLE_LEVELS = ("auto", "low", "high", "manual")


def _levels(*device: str) -> dict[str, str]:
    text = run_tool("rocm-smi", *device, "--showperflevel")
    return dict(re.findall(r"^GPU\[(\d+)\]\s*: Performance Level: (\S+)", text, re.MULTILINE))


def _clocks(index: str) -> tuple[dict[str, dict[int, str]], dict[str, int]]:
    """Each clock's steps by their MHz, and the MHz that each is at."""
    steps: dict[str, dict[int, str]] = {}
    now: dict[str, int] = {}
    clock = ""
    for line in run_tool("rocm-smi", "-d", index, "--showclkfrq").splitlines():
        if heading := re.search(r"Supported (\w+) frequencies on", line):
            clock = heading[1]
        elif clock in ("sclk", "mclk") and (step := re.search(r": (\d+): (\d+)Mhz( \*)?", line)):
            steps.setdefault(clock, {})[int(step[2])] = step[1]
            if step[3]:
                now[clock] = int(step[2])
    return steps, now


def _describe(level: str, mhz: dict[str, int]) -> str:
    return " ".join([level, *(f"{clock}={mhz[clock]}MHz" for clock in sorted(mhz, reverse=True))])


def _knob(index: str, level: str, steps: dict[str, dict[int, str]], now: dict[str, int]) -> Knob:
    def read() -> str | None:
        found = _levels("-d", index).get(index)
        return _describe(found, _clocks(index)[1]) if found == "manual" else found

    def write(value: str) -> None:
        wanted = value.split()[0]
        run_tool("rocm-smi", "-d", index, "--setperflevel", wanted)
        # rocm-smi exits with 0 even when the driver refuses a level.
        if (found := _levels("-d", index).get(index)) != wanted:
            raise Failure(f"rocm-smi left the performance level at {found}; this needs root")
        for clock, mhz in re.findall(r"(\w+)=(\d+)MHz", value):
            # A fine-grained GPU lists its present rate as a step, which is gone once it moves.
            offered = _clocks(index)[0].get(clock)
            if offered:
                nearest = min(offered, key=lambda step: abs(step - int(mhz)))
                run_tool("rocm-smi", "-d", index, f"--set{clock}", offered[nearest])

    highest = {clock: max(offered) for clock, offered in steps.items()}
    return Knob(f"amd/{index}", "GPU clock", f"gpu{index}", _describe("manual", highest), read,
                write, assumed=level, shown=_describe(level, now))


def amd_knobs() -> Iterator[Knob | Missing]:
    levels = _levels()
    if not levels:
        yield Missing("GPU clock", "rocm-smi lists no GPU with a performance level")
    for index, level in levels.items():
        steps, now = _clocks(index)
        if level not in _RESTORABLE_LEVELS:
            yield Missing("GPU clock", f"gpu{index} is at level {level}, which could not be "
                          "restored, so it is left alone")
        elif steps:
            yield _knob(index, level, steps, now)
        else:
            yield Missing("GPU clock", f"gpu{index} lists no supported clocks")
