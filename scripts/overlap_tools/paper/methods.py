"""Writes a paper's methods paragraph. What the runs did not record is left unsaid."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..results import metadata
from ..results.model import ResultSet, distinct

_MODES = {
    "none": "none (no progress from Overlap)", "test": "test (the rank tests its requests while it "
    "computes)", "progress": "progress (libprogress's thread)",
    "offloaded": "offloaded (libprogress's thread, moved off the rank's CPUs)"}
_STARTS = {"barrier": "after a barrier", "clock": "at an agreed time on a synchronised clock"}
# Variables with more names than this are left to the table of the set-up.
_MAX_VARIABLES = 4


def _listed(items: Iterable[object], last: str = "and") -> str:
    *others, final = [*map(str, items)] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def _text(value: Any) -> str:
    return " ".join(str(value).split())


class _Record:
    def __init__(self, results: ResultSet) -> None:
        self.results, self.metas = results, list(results.metas.values())
        self.cases = distinct(results.cells)

    def item(self, name: str) -> str:
        """Its values, if every run recorded one."""
        values = self.results.setup.get(name, [])
        return "" if "(not set)" in values else _listed(values, "or")

    def phrase(self, form: str, name: str) -> str:
        return form.format(value) if (value := self.item(name)) else ""

    def share(self, key: str) -> str:
        """Which launches have this Boolean set, as a sentence's subject."""
        some = sum(meta.get(key) is True for meta in self.metas)
        if some == len(self.metas):
            return "All launches" if some > 1 else "The job"
        return f"{some} of {len(self.metas)} launches" if some else ""


def _software(record: _Record) -> Iterator[str]:
    yield (f"We measured with {_listed(sorted(record.cases['benchmark']))}"
           + record.phrase(" of Overlap {}", "Overlap") + record.phrase(" (commit {})", "Commit")
           + record.phrase(", built with {}", "Compiler") + record.phrase(", on {}", "MPI")
           + record.phrase(" at thread level {}", "Thread level") + ".")
    for name, values in record.results.setup.items():
        if name.startswith(("Strategy ", "Pattern ")):
            kind, _, called = name.partition(" ")
            files = (value.rpartition("/")[2] for value in values if value != "(not set)")
            yield f"The {kind.lower()} {called} was loaded from {_listed(files, 'or')}."


def _machine(record: _Record) -> Iterator[str]:
    emulated = [meta for meta in record.metas if meta.get("emulated_link") is True]
    if record.item("Ranks") and (nodes := record.item("Nodes")):
        kind = "emulated host" if len(emulated) == len(record.metas) and nodes != "1" else "node"
        yield (f"Jobs had {record.item('Ranks')} rank{'s' * (record.item('Ranks') != '1')} on "
               f"{nodes} {kind}{'s' * (nodes != '1')}.")
    if details := [each for name, form in (
            ("CPU", "the CPU was {}"), ("GPU", "the GPU was {}"),
            ("Governor", "the frequency governor was {}")) if (each := record.phrase(form, name))]:
        details += {"yes": ["turbo was on"], "no": ["turbo was off"]}.get(record.item("Turbo"), [])
        yield f"On rank 0's node, {_listed(details)}."
    if emulated:
        links = sorted({f"{_text(meta.get('link_rate'))}/s" + (
            f" with {_text(meta['link_latency'])} of added one-way delay"
            if meta.get("link_latency") else "") for meta in emulated})
        yield (f"{record.share('emulated_link')} ran on one machine, over an emulated link of "
               f"{_listed(links, 'or')}.")
    for key, said in (("link_bypassed", "had traffic that bypassed that link"),
                      ("oversubscribed", "had more computing threads than CPUs"),
                      ("preloaded", "ran under progress_run")):
        if subject := record.share(key):
            yield f"{subject} {said}."


def _environments(record: _Record) -> Iterator[str]:
    """The variables that all runs of one environment have, and no run of the default one."""
    variables: dict[str, list[set[tuple[str, str]]]] = {}
    for name, run in {(cell.case.environment, run) for cell in record.results.cells
                      for run in cell.runs}:
        found = record.results.metas.get(run, {}).get("environment")
        if isinstance(found, dict):
            variables.setdefault(name, []).append(set(found.items()))
    usual = set[tuple[str, str]]().union(*variables.get("default", []))
    for name, sets in sorted(variables.items()):
        own = sorted(set.intersection(*sets) - usual, key=str)
        if "default" in variables and 0 < len(own) <= _MAX_VARIABLES:
            said = (_text(key) if value is None else _text(f"{key}={value}") for key, value in own)
            yield f"The environment \u201c{name}\u201d set {_listed(said)}."


def _measurement(record: _Record) -> Iterator[str]:
    modes = sorted(record.cases["mode"], key=lambda mode: (
        list(_MODES).index(mode) if mode in _MODES else len(_MODES), mode))
    yield (f"The mode{'s were' if len(modes) > 1 else ' was'} "
           f"{_listed(_MODES.get(mode, mode) for mode in modes)}.")
    if percentages := sorted(record.cases["compute_pct"] - {None}):
        amounts = (_listed(f"{each:g}%" for each in percentages) if len(percentages) < 5
                   else f"{percentages[0]:g}% to {percentages[-1]:g}%")
        yield f"Compute was set to {amounts} of the communication time."
    if "clock" in record.cases["start"]:
        starts = (_STARTS.get(start, start) for start in sorted(record.cases["start"] - {""}))
        yield f"Ranks began each sample {_listed(starts, 'or')}."
    least, *_, most = 2 * sorted({cell.launches for cell in record.results.cells})
    launches = f"{least} to " * (least < most) + f"{most} launch{'es' * (most > 1)}"
    yield (f"Each case was measured in {launches}"
           + (", and figures are medians over them." if most > 1 else "."))


def paragraph(results: ResultSet) -> str:
    """About the runs whose cells are shown. Empty if they came with no meta.json."""
    record = _Record(metadata.part(results, results.cells))
    if not record.metas:
        return ""
    return " ".join(sentence for part in (_software, _machine, _measurement, _environments)
                    for sentence in part(record))
