"""AMD GPU clocks, through rocm-smi.

A GPU's setting is one value: a performance level such as "auto", or "manual" with the clocks that
it holds, as in "manual sclk=1700MHz mclk=1600MHz".
"""

import math
import re
from collections.abc import Iterator

from ..errors import Failure
from .knob import Knob, Missing, await_reading, run_tool

_RESTORABLE_LEVELS = ("auto", "low", "high", "manual")
# A fine-grained GPU reports a measured rate, which lies this close to the one that was set.
_RATE_TOLERANCE = 0.02
# amdgpu makes pp_dpm_mclk read-only on MI100 and MI200. The level has been set by then, so a
# refused permission is not for want of root.
_READ_ONLY = re.compile(r"RSMI_STATUS_PERMISSION|permission denied|not[ _]supported", re.IGNORECASE)


def _levels(*device: str) -> dict[str, str]:
    text = run_tool("rocm-smi", *device, "--showperflevel")
    return dict(re.findall(r"^GPU\[(\d+)\]\s*: Performance Level: (\S+)", text, re.MULTILINE))


def _clocks(index: str) -> tuple[dict[str, dict[int, str]], dict[str, int]]:
    """Each clock's steps by their MHz, and the MHz that each is at unless it is in deep sleep."""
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


def _set_clock(index: str, clock: str, mhz: int) -> str | None:
    # A fine-grained GPU lists its present rate as a step, which is gone once it moves.
    offered = _clocks(index)[0].get(clock)
    if not offered:
        raise Failure(f"rocm-smi no longer lists any {clock}")
    nearest = min(offered, key=lambda step: abs(step - mhz))

    def is_wrong(rate: int | None) -> bool:
        return rate is not None and not math.isclose(rate, nearest, rel_tol=_RATE_TOLERANCE)

    try:
        said = run_tool("rocm-smi", "-d", index, f"--set{clock}", offered[nearest])
    except Failure as error:
        if clock != "mclk" or not _READ_ONLY.search(said := str(error)):
            raise
    if clock == "mclk" and _READ_ONLY.search(said):
        return "mclk is read-only on this GPU, and was left alone"
    found = await_reading(lambda: _clocks(index)[1].get(clock), lambda rate: not is_wrong(rate))
    if is_wrong(found):
        raise Failure(f"rocm-smi left {clock} at {found} MHz")
    if found is None and "Successfully set" not in said:
        raise Failure(f"rocm-smi neither shows nor confirms the new {clock}")
    return None if found else f"not read back: {clock} is in deep sleep"


def _knob(index: str, level: str, steps: dict[str, dict[int, str]], now: dict[str, int]) -> Knob:
    def read() -> str | None:
        found = _levels("-d", index).get(index)
        return _describe(found, _clocks(index)[1]) if found == "manual" else found

    def write(value: str) -> str | None:
        wanted = value.split()[0]
        run_tool("rocm-smi", "-d", index, "--setperflevel", wanted)
        # rocm-smi exits with 0 even when the driver refuses a level.
        if (found := _levels("-d", index).get(index)) != wanted:
            raise Failure(f"rocm-smi left the performance level at {found}; this needs root")
        remarks = [_set_clock(index, clock, int(mhz))
                   for clock, mhz in re.findall(r"(\w+)=(\d+)MHz", value)]
        return "; ".join(filter(None, remarks))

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
