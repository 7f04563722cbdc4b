"""Keeps one sweep to one set-up, so that its runs can be set against each other.

`describe` says what can be known before a launch, and is compared when a sweep resumes. A batch
job may still load another MPI, and a program may be rebuilt while the sweep runs, so `Observed`
also compares what the benchmarks themselves recorded.
"""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import harmless
from ..installation import Installation
from .campaign import Run, Slurm
from .launch import libraries, programs

Setup = dict[str, str]

_NOT_SET = "not set"
# These look like tuning variables, but change no measurement, or differ from job to job.
_IGNORED = re.compile(r"OVERLAP_PYTHON|OMPI_ALLOW_RUN_AS_ROOT.*|.*(HOSTNAME|JOB_?ID).*", re.I)
_OWN_LIBRARIES = ("libprogress*.so", "overlap/libprogress*.so", "libndelay.so")
_MPI_LIBRARY = re.compile(r"^\s*(lib(?:mpi|mpich|mpi_abi|ucp|fabric)\.so)\S* => (/.*) \(0x", re.M)
_RECORDED = {"mpi": "the MPI", "overlap": "Overlap's version", "compiler": "the compiler",
             "gpu_library": "the GPU library", "cpu_model": "the CPU", "gpu_model": "the GPU"}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return f"a file with SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


def _withheld(value: str) -> str:
    """Four digits show a change, and are too few to confirm a guess."""
    return f"{harmless.WITHHELD} (checksum {hashlib.sha256(os.fsencode(value)).hexdigest()[:4]})"


def _is_tuning(name: str) -> bool:
    # A number is harmless in exactly the variables of the libraries that decide a job's speed.
    return harmless.is_harmless(name, "1") and not _IGNORED.fullmatch(name)


def _variables() -> Iterator[tuple[str, str]]:
    for name, value in sorted(os.environ.items()):
        if _is_tuning(name):
            yield f"${name}", repr(value) if harmless.is_harmless(name, value) else _withheld(value)


def _build(installation: Installation, used: list[Path]) -> Iterator[tuple[str, str]]:
    yield "the MPI family", installation.mpi_family
    yield "the mpiexec", installation.mpiexec
    yield "the version", installation.version
    own = (path for pattern in _OWN_LIBRARIES
           for path in sorted(installation.prefix.glob(f"lib*/{pattern}")))
    yield from ((path.name, _checksum(path)) for path in (*used, *own))
    # Which MPI a program gets depends on LD_LIBRARY_PATH, and so on the modules that are loaded.
    linked = subprocess.run(["ldd", *used], capture_output=True, text=True, errors="replace")
    for name, path in dict(_MPI_LIBRARY.findall(linked.stdout)).items():
        yield name, f"{Path(path).resolve().name}, {_checksum(Path(path))}"


def describe(runs: list[Run], slurm: Slurm | None) -> Setup:
    """What these runs would depend on if they were launched now, besides the campaign file."""
    setup = dict(_variables())
    if slurm and slurm.setup:
        setup["setup in [slurm]"] = _withheld("\n".join(slurm.setup))
    for build in dict.fromkeys(run.build for run in runs):
        used = sorted({path for run in runs if run.build == build for path in programs(run)})
        setup |= {f"{item} of build {build.name}": value
                  for item, value in _build(build.installation, used)}
    return setup | {f"the library {path}": _checksum(path)
                    for path in dict.fromkeys(path for run in runs for path in libraries(run))}


def _differences(then: Mapping[str, str], now: Mapping[str, str],
                 items: Iterable[str]) -> list[str]:
    return [f"{item} was {then.get(item, _NOT_SET)}, and is now {now.get(item, _NOT_SET)}"
            for item in dict.fromkeys(items) if then.get(item) != now.get(item)]


def changes(recorded: Setup, now: Setup) -> list[str]:
    """`now` describes the runs that are kept. A file that none of them used may have changed."""
    return _differences(recorded, now, (
        item for item in (*recorded, *now)
        if item.startswith(("$", "setup ")) or item in recorded and item in now))


class Observed:
    """What the finished runs of each build and environment recorded of their set-up."""

    def __init__(self, with_variables: bool) -> None:
        """The variables are needed in a folder that has no description to compare with. They are
        otherwise left out, since a launcher may set one that differs in each job."""
        self._with_variables = with_variables
        self._first: dict[tuple[object, ...], Setup] = {}

    def admit(self, run: Run, meta: dict[str, Any]) -> list[str]:
        """Returns how a run differs from the earlier ones; if it does not, it joins them."""
        versions = meta.get("versions") or {}
        facts = {item: str(value) for key, item in _RECORDED.items()
                 if (value := versions.get(key) or meta.get(key))}
        facts["Overlap's commit"] = str(versions.get("commit") or "unknown")
        for each in (*(meta.get("strategies") or ()), *filter(None, [meta.get("pattern")])):
            facts[f"the library {each.get('path')}"] = f"a file with SHA-256 {each.get('sha256')}"
        variant = run.build.name, run.environment.name
        first = self._first.setdefault(variant, {})
        found = _differences(first, facts, (item for item in facts if item in first))
        if self._with_variables:
            now = {f"${name}": harmless.WITHHELD if value is None else repr(value)
                   for name, value in harmless.environment(meta.get("environment") or {}).items()
                   if _is_tuning(name)}
            then = self._first.setdefault((*variant, run.network, run.hosts, run.ranks), now)
            found += _differences(then, now, (*then, *now))
        if not found:
            first.update(facts)
        return found
