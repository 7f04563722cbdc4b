"""Reads the JSON of nccl-tests' -J. Its `env`, the job's environment, is never read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from ..errors import UsageError
from . import nccl
from .printout import Printout
from .spreadsheet import printable

_Kind = TypeVar("_Kind")
# The keys, and the headings under which the same is printed.
_FIGURES = {"time": "time", "cpu_time": "cputime", "alg_bw": "algbw", "bus_bw": "busbw"}
_SETTINGS = {"nthreads": "nthread", "ngpus": "ngpus", "warmup_iters": "warmup iters",
             "iterations": "iters", "aggregated_iterations": "agg iters",
             "validation": "validation", "graph": "graph"}
# Flags that change what is measured, and that only the command line records.
_FLAGS = {"-a": "--average", "-R": "--local_register", "-u": "--unalign", "-z": "--blocking"}
# Far more than a node holds.
_MAX_GPUS_PER_PROCESS = 1024


def is_nccl_json(content: dict[str, Any]) -> bool:
    return "nccl_version" in content


def _get(out: Printout, holder: Any, key: str, kind: type[_Kind]) -> _Kind:
    value = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise out.error(f": nccl-tests' JSON has no valid {key!r}")
    return value


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(words, [*words[1:], ""]):
        for short, long in _FLAGS.items():
            value = (following if word in (short, long)
                     else word.removeprefix(f"{long}=").removeprefix(short))
            if value != word and value.isdecimal():
                yield long[2:].replace("_", " "), value


def _launch(out: Printout, content: dict[str, Any]) -> nccl.Launch:
    config = _get(out, content, "config", dict)
    words = list(map(str, _get(out, content, "args", list)))
    program = nccl.PROGRAM.search(Path(words[0]).name) if words else None
    launch = nccl.Launch("nccl", program[1] if program else "")
    launch.settings = {name: str(_get(out, config, key, int))
                       for key, name in _SETTINGS.items() if key in config}
    for key, name in (("blocking_collectives", "blocking"), ("parallel_init", "parallel init"),
                      ("per_iter_timing", "per-iteration report")):
        if config.get(key) in (True, "true"):  # It writes Booleans as strings.
            launch.settings[name] = "1"
    launch.settings |= _flags(words[1:])
    out.note("NCCL library", str(_get(out, content, "nccl_version", int)))
    # It lists only the first of each process's devices.
    each = _get(out, config, "nthreads", int) * _get(out, config, "ngpus", int)
    if not 0 < each <= _MAX_GPUS_PER_PROCESS:
        raise out.error(f": nthreads and ngpus give {each} GPUs for each process")
    for device in _get(out, config, "devices", list):
        first = _get(out, device, "rank", int)
        for rank in range(first, first + each):
            launch.add_rank(out, rank, str(device.get("group")),
                            _get(out, device, "hostname", str).lower(),
                            _get(out, device, "device_info", str).lower())
    return launch


def _row(out: Printout, result: Any) -> dict[str, str]:
    """As it would be printed."""
    row = {key: str(_get(out, result, key, int)) for key in ("size", "count")}
    row |= {key: printable(_get(out, result, key, str)).strip().lower()
            for key in ("type", "redop", "root")}
    for half, key in (("", "out_of_place"), ("+", "in_place")):
        if result.get(key) is None:
            continue
        figures = _get(out, result, key, dict)
        row |= {half + name: str(figures[key]) for key, name in _FIGURES.items() if key in figures}
        row[half + "#wrong"] = "1" if figures.get("nwrong") else "0"
        if f"{key}_per_iter" in result:
            row[half + "i_p99"] = str(_get(out, result, f"{key}_per_iter", dict).get("p99_us"))
    return row


def read(path: Path, content: dict[str, Any]) -> Printout:
    out = Printout(path, unit="result")
    launch = _launch(out, content)
    if "results" not in content:
        raise UsageError(f"{path} holds no results: nccl-tests ended before its first one")
    tables: dict[tuple[str, ...], nccl.Table] = {}
    for out.line, result in enumerate(_get(out, content, "results", list), 1):
        row = _row(out, result)
        if (headings := tuple(row)) not in tables:
            tables[headings] = nccl.Table(out, launch, list(headings))
        tables[headings].add(row)
    out.line = 0
    out.completed = "out_of_bounds" in content
    if out.completed and _get(out, content, "out_of_bounds", dict).get("count"):
        raise out.error(": nccl-tests' check found wrong data")
    nccl.close(out, list(tables.values()))
    return out
