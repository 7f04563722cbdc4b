"""NVIDIA clocks, through nvidia-smi."""

import re
from collections.abc import Iterator

from ..errors import Failure, notice
from .knob import Knob, Missing, Unavailable, Unsettled, await_reading, one_line, run_tool

_UNLOCKED = "unlocked"
# Its lock waits for the driver's next load, and so would a restore.
_DEFERRED = ("this GPU locks its memory clock only when the driver is loaded again "
             "(--lock-memory-clocks-deferred), so it is left alone")
_UNSUPPORTED = re.compile("not supported|clocks-deferred", re.IGNORECASE)
_HOPPER = "9."  # Compute capability.


def _query(*words: str, columns: int) -> list[list[str]]:
    text = run_tool("nvidia-smi", *words, "--format=csv,noheader,nounits")
    rows = [[cell.strip() for cell in line.split(",")] for line in text.splitlines()]
    return [row for row in rows if len(row) == columns]


def _field(uuid: str, name: str) -> str:
    """Asked for alone: a field that a driver has dropped, or not yet added, fails a whole query."""
    try:
        rows = _query("-i", uuid, f"--query-gpu={name}", columns=1)
    except Failure:
        return ""
    return rows[0][0] if rows else ""


def _persistence(index: str, uuid: str) -> Knob:
    """Without it the driver unloads between jobs, and forgets the locks."""
    def read() -> str | None:
        return {"Enabled": "on", "Disabled": "off"}.get(_field(uuid, "persistence_mode"))

    def write(value: str) -> None:
        run_tool("nvidia-smi", "-i", uuid, f"--persistence-mode={int(value == 'on')}")
        if (found := read()) != value:
            raise Failure(f"it still reads {found or 'as unknown'}")

    return Knob(f"nvidia/{uuid}/persistence", "GPU persistence", f"gpu{index}", "on", read, write,
                assumed="off")


def _change(uuid: str, flag: str) -> str:
    """What nvidia-smi says. That a GPU lacks a lock may come with any status, 0 included."""
    try:
        return run_tool("nvidia-smi", "-i", uuid, flag)
    except Failure as error:
        if not _UNSUPPORTED.search(str(error)):
            raise
        return str(error)


def _lock(index: str, uuid: str, clock: str, now: str, mhz: int, unavailable: str = "") -> Knob:
    """nvidia-smi has no query for a lock, so the clock itself is read back."""
    def unlock() -> None:
        said = _change(uuid, f"--reset-{clock}-clocks")
        # A free clock may stay at the lock's rate, so there is only the driver's word.
        if said.strip() and "All done" not in said and not _UNSUPPORTED.search(said):
            raise Failure(f"nvidia-smi says: {one_line(said)}")

    def lock() -> str | None:
        said = _change(uuid, f"--lock-{clock}-clocks={mhz},{mhz}")
        if _UNSUPPORTED.search(said):
            # A memory clock moves little under load, so timings can do without its lock.
            raise (Unavailable if clock == "memory" else Failure)(
                _DEFERRED if "deferred" in said else "this GPU does not support the lock")
        field = "clocks.gr" if clock == "gpu" else "clocks.mem"
        found = await_reading(lambda: _field(uuid, field), lambda rate: rate == str(mhz))
        if found == str(mhz):
            return None
        # Some GPUs stay at their idle rate under a lock, until they are given work.
        if (found.isdigit() and int(found) < mhz and re.search(rf"clocks set to .*\b{mhz}\b", said)
                and _field(uuid, "clocks_throttle_reasons.gpu_idle") == "Active"):
            return f"not read back: the GPU is idle at {found} MHz"
        raise Unsettled(f"it still runs at {found or 'unknown'} MHz; nvidia-smi says: "
                        f"{one_line(said) or 'nothing'}")

    def write(value: str) -> str | None:
        if value != _UNLOCKED:
            return lock()
        unlock()
        return None

    kind = "GPU clock" if clock == "gpu" else "GPU memory clock"
    return Knob(f"nvidia/{uuid}/{clock}", kind, f"gpu{index}", f"{mhz} MHz", lambda: None, write,
                assumed=_UNLOCKED, shown=f"at {now} MHz", unavailable=unavailable)


def _steady_mhz(index: str, uuid: str, offered: list[int]) -> int:
    """Above its default, a loaded GPU tends to reach its power limit and slow down anyway."""
    default = _field(uuid, "clocks.default_applications.graphics")
    if not default.isdigit():
        notice(f"gpu{index} gives no default clock, as newer drivers deprecate application clocks, "
               "so its highest is taken; under load it may reach its power limit and run slower")
        return max(offered)
    return max([mhz for mhz in offered if mhz <= int(default)] or offered)


def nvidia_knobs() -> Iterator[Knob | Missing]:
    gpus = _query("--query-gpu=index,uuid,clocks.gr,clocks.mem", columns=4)
    if not gpus:
        yield Missing("GPU clock", "nvidia-smi lists no GPU")
    for index, uuid, graphics_now, memory_now in gpus:
        pairs = [(int(memory), int(graphics)) for memory, graphics
                 in _query("-i", uuid, "--query-supported-clocks=mem,gr", columns=2)
                 if memory.isdigit() and graphics.isdigit()]
        if not pairs:
            yield Missing("GPU clock", f"gpu{index} lists no supported clocks")
            continue
        memory_mhz = max(pairs)[0]
        offered = [graphics for memory, graphics in pairs if memory == memory_mhz]
        yield _persistence(index, uuid)
        if min(pairs)[0] != memory_mhz:
            is_hopper = _field(uuid, "compute_cap").startswith(_HOPPER)
            yield _lock(index, uuid, "memory", memory_now, memory_mhz, _DEFERRED * is_hopper)
        yield _lock(index, uuid, "gpu", graphics_now, _steady_mhz(index, uuid, offered))
