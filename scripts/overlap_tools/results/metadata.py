"""Gathers the set-up, verdicts and warnings from runs' meta.json."""

from typing import Any

from .model import ResultSet
from .spreadsheet import printable

_NOT_SET = "(not set)"
_ITEMS = {
    "Overlap": "versions.overlap", "MPI": "versions.mpi", "Compiler": "versions.compiler",
    "Thread level": "thread_level", "Ranks": "ranks", "Nodes": "nodes",
    "Ranks per node": "ranks_per_node.actual", "Hosts": "hosts", "CPU": "cpu_model",
    "GPU": "gpu_model", "Governor": "governor", "Turbo": "turbo",
    "Oversubscribed": "oversubscribed", "Emulated link": "emulated_link", "Link rate": "link_rate",
    "Under progress_run": "preloaded",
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
    items["Date"] = _text(meta.get("date") or "")[:10] or None
    if isinstance(meta.get("environment"), dict):
        items |= {f"${_text(name)}": value for name, value in sorted(meta["environment"].items())}
    return {name: _text(value) for name, value in items.items() if value is not None}


def describe(results: ResultSet, metas: list[dict[str, Any]]) -> None:
    """Adds what the metadata of a result set's runs says."""
    setups = [_setup(meta) for meta in metas]
    names = sorted({name: None for setup in setups for name in setup}, key=lambda n: n[0] == "$")
    for name in names:
        results.setup[name] = sorted({setup.get(name, _NOT_SET) for setup in setups})
    warnings = [_text(warning) for meta in metas for warning in _entries(meta, "warnings")]
    warnings += [f"Skipped {_text(_lookup(each, 'case'))}: {_text(_lookup(each, 'reason'))}"
                 for meta in metas for each in _entries(meta, "skipped")]
    results.warnings = list(dict.fromkeys(warnings))
    if len(metas) == 1:
        results.verdict = [_text(sentence) for sentence in _entries(metas[0], "verdict")]


def differences(first: ResultSet, second: ResultSet) -> list[tuple[str, str, str]]:
    """The items that differ, with each side's values."""
    sides = [(name, *("; ".join(each.setup.get(name, [_NOT_SET])) for each in (first, second)))
             for name in first.setup | second.setup]
    return [(name, one, other) for name, one, other in sides if one != other]
