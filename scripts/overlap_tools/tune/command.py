"""Shows the CPU governor, turbo and GPU clocks, and what would make timings repeatable.

--apply saves the present settings, sets the performance governor, turns turbo off and locks GPU
clocks. --restore puts the saved settings back. Both need root.
"""

import argparse
import shutil
from pathlib import Path

from tabulate import tabulate

from ..errors import Failure, UsageError, notice
from .amd import amd_knobs
from .cpu import CPU_FOLDER, cpu_knobs
from .knob import Knob, Missing, Unavailable, Unsettled
from .nvidia import nvidia_knobs
from .state import State, locked_state

_REAL_SYSFS = Path("/sys")
# A reboot empties /run, just as it resets the settings.
_REAL_STATE = Path("/run/overlap-tune.json")
_GPU_TOOLS = {"nvidia-smi": nvidia_knobs, "rocm-smi": amd_knobs}


class _Table:
    """A line for each outcome, with the devices that share it."""

    def __init__(self) -> None:
        self._devices: dict[tuple[str, str], list[str]] = {}
        self.failed = False

    def add(self, kind: str, device: str, outcome: str, failed: bool = False) -> None:
        self._devices.setdefault((kind, outcome), []).append(device)
        self.failed |= failed

    def print(self) -> None:
        rows = [(kind, ",".join(names) if len(names) < 5 else f"{names[0]} and {len(names) - 1} "
                 "more", outcome) for (kind, outcome), names in self._devices.items()]
        print(tabulate(rows, tablefmt="plain", disable_numparse=True))


def configure(parser: argparse.ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--apply", action="store_true", help="save the settings, then tune")
    action.add_argument("--restore", action="store_true", help="put the saved settings back")
    parser.add_argument("--sysfs", type=Path, default=_REAL_SYSFS, metavar="DIR",
                        help="use DIR in place of /sys; GPU tools still come from PATH")
    parser.add_argument("--state", type=Path, metavar="FILE",
                        help=f"where the settings are saved (default: {_REAL_STATE}, "
                        "or that name inside --sysfs)")


def _discover(sysfs: Path) -> list[Knob | Missing]:
    found = list(cpu_knobs(sysfs))
    tools = [knobs for tool, knobs in _GPU_TOOLS.items() if shutil.which(tool)]
    if not tools:
        found.append(Missing("GPU clock", f"neither {' nor '.join(_GPU_TOOLS)} is on PATH"))
    for knobs in tools:
        try:
            found += knobs()
        except Failure as error:
            found.append(Missing("GPU clock", str(error), is_fault=True))
    return list(dict.fromkeys(found))


def _write(knob: Knob, value: str) -> str:
    """The remark that ends a setting's line."""
    remark = knob.write(value)
    return f"; {remark}" if remark else ""


def _show(knob: Knob, state: State) -> str:
    value = knob.read()
    now = knob.shown or value or "unknown"
    if value == knob.wanted:
        return f"{now}: tuned"
    if value is None and knob.key in state.saved:
        return f"{now}: set to {knob.wanted} by --apply"
    return f"{now}: would set {knob.wanted}"


def _apply(knob: Knob, state: State) -> str:
    before = knob.read()
    if before == knob.wanted:
        return f"already {before}"
    first_change = knob.key not in state.saved
    if first_change:
        state.saved[knob.key] = before or knob.assumed
        state.store()
    try:
        remark = _write(knob, knob.wanted)
    except Failure as error:
        if first_change and not isinstance(error, Unsettled) and knob.read() == before:
            del state.saved[knob.key]  # There is nothing to undo.
            state.store()
        if isinstance(error, Unavailable):
            return f"not available: {error}"
        raise Failure(f"cannot set {knob.wanted}: {error}") from None
    return f"set to {knob.wanted} (was {state.saved[knob.key]}){remark}"


def _restore(knob: Knob, state: State) -> str:
    original = state.saved[knob.key]
    remark = _write(knob, original) if knob.read() != original else ""
    del state.saved[knob.key]
    state.store()
    return f"restored to {original}{remark}"


def _visit(args: argparse.Namespace, state: State, table: _Table) -> None:
    found = _discover(args.sysfs)
    act = _apply if args.apply else _restore if args.restore else _show
    if args.restore:
        knobs = {knob.key: knob for knob in found if isinstance(knob, Knob)}
        found = [knobs.get(key) or Missing(key, "it was changed, but cannot be found now", True)
                 for key in reversed(state.saved)]
    for knob in found:
        if isinstance(knob, Missing):
            table.add(knob.kind, "-", f"not available: {knob.reason}",
                      failed=knob.is_fault and act is not _show)
            continue
        if knob.unavailable and not args.restore:
            table.add(knob.kind, knob.device, f"not available: {knob.unavailable}")
            continue
        try:
            table.add(knob.kind, knob.device, act(knob, state))
        except Failure as error:
            table.add(knob.kind, knob.device, f"FAILED: {error}", failed=True)


def run(args: argparse.Namespace) -> int:
    if not (args.sysfs / CPU_FOLDER).is_dir():
        raise UsageError(f"--sysfs takes a folder like /sys, but {args.sysfs} has no {CPU_FOLDER}")
    is_real = args.sysfs.resolve() == _REAL_SYSFS
    table = _Table()
    with locked_state(args.state or (_REAL_STATE if is_real else args.sysfs / _REAL_STATE.name)) \
            as state:
        if args.restore and not state.saved:
            notice(f"nothing to restore: no settings are saved in {state.path}")
            return 0
        try:
            _visit(args, state, table)
        finally:
            table.print()
    if state.saved:
        notice(f"the original settings are in {state.path}; --restore puts them back")
    return int(table.failed)
