"""NVIDIA clocks, through nvidia-smi."""

from collections.abc import Iterator

from ..errors import Failure
from .knob import Knob, Missing, run_tool

_UNLOCKED = "unlocked"


def _query(*words: str, columns: int) -> list[list[str]]:
    text = run_tool("nvidia-smi", *words, "--format=csv,noheader,nounits")
    rows = [[cell.strip() for cell in line.split(",")] for line in text.splitlines()]
    return [row for row in rows if len(row) == columns]


def _persistence(index: str, uuid: str) -> Knob:
    """Without it the driver unloads between jobs, and forgets the locks."""
    def read() -> str | None:
        rows = _query("-i", uuid, "--query-gpu=persistence_mode", columns=1)
        return {"Enabled": "on", "Disabled": "off"}.get(rows[0][0]) if rows else None

    def write(value: str) -> None:
        run_tool("nvidia-smi", "-i", uuid, f"--persistence-mode={int(value == 'on')}")

    return Knob(f"nvidia/{uuid}/persistence", "GPU persistence", f"gpu{index}", "on", read, write,
                assumed="off")


def _lock(index: str, uuid: str, clock: str, now: str, mhz: int) -> Knob:
    """nvidia-smi sets and resets a lock, but has no query for one."""
    def write(value: str) -> None:
        rate = value.removesuffix(" MHz")
        flag = f"--reset-{clock}-clocks" if value == _UNLOCKED else \
            f"--lock-{clock}-clocks={rate},{rate}"
        # A device that cannot lock gives a warning and status 0.
        if "not supported" in run_tool("nvidia-smi", "-i", uuid, flag).lower():
            raise Failure("nvidia-smi says that this GPU does not support it")

    kind = "GPU clock" if clock == "gpu" else "GPU memory clock"
    return Knob(f"nvidia/{uuid}/{clock}", kind, f"gpu{index}", f"{mhz} MHz", lambda: None, write,
                assumed=_UNLOCKED, shown=f"at {now} MHz")


def nvidia_knobs() -> Iterator[Knob | Missing]:
    gpus = _query("--query-gpu=index,uuid,clocks.gr,clocks.mem,"
                  "clocks.default_applications.graphics", columns=5)
    if not gpus:
        yield Missing("GPU clock", "nvidia-smi lists no GPU")
    for index, uuid, graphics_now, memory_now, default in gpus:
        pairs = [(int(memory), int(graphics)) for memory, graphics
                 in _query("-i", uuid, "--query-supported-clocks=mem,gr", columns=2)
                 if memory.isdigit() and graphics.isdigit()]
        if not pairs:
            yield Missing("GPU clock", f"gpu{index} lists no supported clocks")
            continue
        memory_mhz = max(pairs)[0]
        offered = [graphics for memory, graphics in pairs if memory == memory_mhz]
        # Above its default, a loaded GPU tends to reach its power limit and slow down anyway.
        steady = [mhz for mhz in offered if default.isdigit() and mhz <= int(default)]
        yield _persistence(index, uuid)
        if min(pairs)[0] != memory_mhz:
            yield _lock(index, uuid, "memory", memory_now, memory_mhz)
        yield _lock(index, uuid, "gpu", graphics_now, max(steady or offered))
