"""Gathers the set-up, verdicts and warnings from runs' meta.json."""

from typing import Any

from .. import harmless
from .model import Cell, ResultSet
from .spreadsheet import printable

_NOT_SET = "(not set)"
_ITEMS = {
    "Overlap": "versions.overlap", "Commit": "versions.commit", "MPI": "versions.mpi",
    "Compiler": "versions.compiler",
    "Thread level": "thread_level", "Ranks": "ranks", "Nodes": "nodes",
    "Ranks per node": "ranks_per_node.actual", "Hosts": "hosts", "CPU": "cpu_model",
    "GPU": "gpu_model", "Governor": "governor", "Turbo": "turbo",
    "Oversubscribed": "oversubscribed", "Emulated link": "emulated_link", "Link rate": "link_rate",
    "Link latency": "link_latency", "Link bypassed": "link_bypassed",
    "Under progress_run": "preloaded", "LD_PRELOAD": "ld_preload",
}


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return " ".join(printable(str(value)).split())


def _lookup(meta: Any, path: str) -> Any:
    for key in path.split("."):
        meta = meta.get(key) if isinstance(meta, dict) else None
    return meta


def _entries(meta: dict[str, Any], key: str) -> list[Any]:
    value = meta.get(key) or []
    return value if isinstance(value, list) else [value]


def _setup(meta: dict[str, Any]) -> dict[str, str]:
    items = {name: _lookup(meta, path) for name, path in _ITEMS.items()}
    bindings = dict.fromkeys(_text(_lookup(each, "cpus")) for each in _entries(meta, "bindings"))
    items["Ranks' CPUs"] = " | ".join(bindings) or None
    for key, kind in (("strategies", "Strategy"), ("pattern", "Pattern")):
        for each in _entries(meta, key):
            name, path, digest = (_text(_lookup(each, part)) for part in ("name", "path", "sha256"))
            items[f"{kind} {name}"] = f"{path} (SHA-256 {digest})"
    items["Date"] = _text(meta.get("date") or "")[:10] or None
    if isinstance(meta.get("environment"), dict):
        items |= {f"${_text(name)}": harmless.WITHHELD if value is None else value
                  for name, value in sorted(meta["environment"].items())}
    return {name: _text(value) for name, value in items.items() if value is not None}


def _naming(runs: list[str]) -> str:
    """Names a sweep's runs, with the repeats of each in braces as a shell takes them."""
    repeats: dict[str, list[str]] = {}
    for run in runs:
        configuration, _, repeat = printable(run).rpartition("-")
        repeats.setdefault(configuration, []).append(repeat)
    names = [f"{name}-{{{','.join(each)}}}" if len(each) > 1 else f"{name}-{each[0]}"
             for name, each in repeats.items()]
    return f" ({'Runs' if len(runs) > 1 else 'Run'} {', '.join(names)})" if any(runs) else ""


def _warnings(meta: dict[str, Any]) -> list[str]:
    return [*map(_text, _entries(meta, "warnings")),
            *(f"Skipped {_text(_lookup(each, 'case'))}: {_text(_lookup(each, 'reason'))}"
              for each in _entries(meta, "skipped"))]


def describe(results: ResultSet, metas: dict[str, dict[str, Any]]) -> None:
    """Adds what the metadata of a result set's runs says. A run outside a sweep has no name."""
    results.metas = metas = {run: harmless.metadata(meta) for run, meta in metas.items()}
    setups = [_setup(meta) for meta in metas.values()]
    names = sorted({name: None for setup in setups for name in setup}, key=lambda n: n[0] == "$")
    for name in names:
        results.setup[name] = sorted({setup.get(name, _NOT_SET) for setup in setups})
    runs: dict[str, list[str]] = {}
    for run, meta in metas.items():
        for warning in dict.fromkeys(_warnings(meta)):
            runs.setdefault(warning, []).append(run)
    results.warnings = [warning + _naming(names) for warning, names in runs.items()]
    if bypassed := [run for run, meta in metas.items() if meta.get("link_bypassed") is True]:
        results.cautions.append("some traffic did not cross the emulated link, so its figures are "
                                "not the link's" + _naming(bypassed))
    if len(metas) == 1:
        only, = metas.values()
        results.verdict = [_text(sentence) for sentence in _entries(only, "verdict")]


def part(results: ResultSet, cells: list[Cell]) -> ResultSet:
    """These of a set's cells, with the set-up of their own runs."""
    runs = {run for cell in cells for run in cell.runs}
    found = ResultSet(results.name, cells, completed=results.completed, absent=results.absent)
    describe(found, {run: meta for run, meta in results.metas.items() if run in runs})
    return found


def differences(first: ResultSet, second: ResultSet) -> list[tuple[str, str, str]]:
    """The items that differ, with each side's values."""
    sides = [(name, *("; ".join(each.setup.get(name, [_NOT_SET])) for each in (first, second)))
             for name in first.setup | second.setup]
    return [(name, one, other) for name, one, other in sides if one != other]
