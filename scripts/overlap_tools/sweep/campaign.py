"""Reads a campaign file, and crosses its axes into runs."""

import hashlib
import itertools
import json
import math
import random
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import formatting
from ..errors import UsageError, unknown
from ..files import check_version
from ..installation import Installation
from ..launchers import rank_count_flag
from ..results.model import DEFAULT_ENVIRONMENT, NATIVE_NETWORK
from ..results.spreadsheet import printable
from .arguments import single_cases, single_sizes, take
from .section import (Section, as_count, as_flag, as_seconds, as_text, as_variable, as_words,
                      read_toml)

# Each run is a folder and a launch. More than this is a mistake, or wants several campaigns.
MAX_RUNS = 10_000
# Above the benchmarks' own default budget of 240 s.
_DEFAULT_TIMEOUT_S = 600.0
_MAX_HOSTS = 254  # Those of overlap_link.
_WITH_COMPUTE_SWEEP = ("overlap_rma", "overlap_pt2pt", "overlap_coll", "overlap_pattern")
_PROGRAMS = (*_WITH_COMPUTE_SWEEP, "overlap_passive", "overlap_waits", "overlap_transfer")
_FAMILIES = ("mpich", "openmpi", "other")
_SHARED_KEYS = ("ranks", "sizes", "networks", "hosts", "builds", "environments", "repeats",
                "timeout_s", "equal_work")
_SIZE = r"\d+(?:[KMG](?:IB)?)?"


@dataclass(frozen=True)
class Build:
    name: str
    installation: Installation
    prefix: str = ""  # As the file has it.
    launcher: tuple[str, ...] = ()


@dataclass(frozen=True)
class Environment:
    name: str
    variables: tuple[str, ...] = ()  # NAME=VALUE
    args: tuple[str, ...] = ()
    mpi: str = ""
    preload: bool = False


@dataclass(frozen=True)
class Slurm:
    ranks_per_node: int
    options: tuple[str, ...]
    setup: tuple[str, ...]

    def nodes(self, ranks: int) -> int:
        return math.ceil(ranks / self.ranks_per_node)


@dataclass(frozen=True)
class Run:
    """One launch of one benchmark."""

    program: str
    args: tuple[str, ...]
    label: str
    timeout_s: float
    ranks_per_node: int | None
    build: Build
    environment: Environment
    network: str
    hosts: int  # Emulated ones. With 1, all ranks share one link.
    ranks: int
    size: str
    repeat: int
    pilot: "Run | None" = None  # With equal_work, the launch that sets this one's compute,
    compute: str = ""  # and the times that it gave.

    @property
    def configuration(self) -> str:
        """Differs whenever the measurement does. Resuming relies on it: never change its form."""
        identity = [self.program, self.args, self.label, self.ranks_per_node, self.build.name,
                    self.build.prefix, self.build.launcher, self.environment.name,
                    self.environment.variables, self.environment.args, self.environment.preload,
                    self.network, self.ranks, self.size]
        if self.pilot:
            identity.append(self.pilot.configuration)
        if self.hosts > 1:
            identity.append(self.hosts)
        words = [self.program.removeprefix("overlap_"), self.label, self.build.name,
                 self.environment.name, self.network, f"h{self.hosts}" if self.hosts > 1 else "",
                 f"n{self.ranks}", self.size]
        telling = [word for word in words if word not in (DEFAULT_ENVIRONMENT, NATIVE_NETWORK)]
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:8]
        return f"{formatting.slug(' '.join(telling), 80)}-{digest}"

    @property
    def arguments(self) -> tuple[str, ...]:
        """The benchmark's own, as it is launched."""
        if not self.compute:
            return self.args
        return (*take(self.args, "--compute")[0], "--compute", self.compute)

    @property
    def name(self) -> str:
        return f"{self.configuration}-{self.repeat}"


@dataclass(frozen=True)
class Campaign:
    path: Path
    text: str
    runs: list[Run]  # In launch order.
    slurm: Slurm | None

    @property
    def pilots(self) -> "Campaign":
        pilots = {run.pilot.name: run.pilot for run in self.runs if run.pilot}
        return replace(self, runs=list(pilots.values()))


def _one_of(what: str, names: Iterable[str]) -> Callable[[Any], str]:
    valid = list(names)

    def check(value: Any) -> str:
        name = " ".join(as_text(value).split())
        alike = [each for each in valid if printable(each).lower() == printable(name).lower()]
        if name not in valid and len(alike) != 1:
            raise unknown(what, name, valid)
        return name if name in valid else alike[0]

    return check


def _size(value: Any) -> str:
    text = as_text(value).replace(" ", "")
    if not re.fullmatch(rf"(({_SIZE})?:)?{_SIZE}", text.upper()):
        raise ValueError('a size such as 8 or "2M", or a range such as "1K:1M"')
    return text


def _network(value: Any) -> str:
    text = as_text(value).strip().lower()
    if text != NATIVE_NETWORK and not re.fullmatch(r"\d+(\.\d+)?[kmg]bit", text):
        raise ValueError(f'"{NATIVE_NETWORK}" or the rate of an emulated link, such as "2gbit"')
    return text


def _hosts(value: Any) -> int:
    if as_count(value) > _MAX_HOSTS:
        raise ValueError(f"a whole number from 1 to {_MAX_HOSTS}")
    return as_count(value)


def _args(value: Any) -> tuple[str, ...]:
    words = as_words(value)
    if any(re.match(r"-o|--output\b", word) for word in words):
        raise ValueError("words without -o, which the sweep sets")
    return words


def _launcher(value: Any) -> tuple[str, ...]:
    words = as_words(value)
    if flag := rank_count_flag(words):
        raise ValueError(f"words without {flag}, which the sweep sets from ranks")
    return words


def _variables(value: Any) -> tuple[str, ...]:
    if not isinstance(value, dict) or not all(
            re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in value):
        raise ValueError('a table such as { NAME = "value" }')
    return tuple(f"{name}={as_variable(each)}" for name, each in sorted(value.items()))


def _builds(top: Section, folder: Path) -> dict[str, Build]:
    builds = {}
    for name, section in top.named("builds", ("prefix", "launcher")).items():
        prefix = section.get("prefix", as_text, "")
        installation = (Installation.at(folder / Path(prefix).expanduser()) if prefix
                        else Installation.own())
        builds[name] = Build(name, installation, prefix, section.get("launcher", _launcher, ()))
    if builds:
        return builds
    own = Installation.own()
    return {own.mpi_family: Build(own.mpi_family, own)}


def _environments(top: Section) -> dict[str, Environment]:
    environments = {DEFAULT_ENVIRONMENT: Environment(DEFAULT_ENVIRONMENT)}
    for name, section in top.named("environments", ("variables", "args", "mpi", "preload")).items():
        environments[name] = Environment(
            name, section.get("variables", _variables, ()), section.get("args", _args, ()),
            section.get("mpi", _one_of("MPI family", _FAMILIES), ""),
            section.get("preload", as_flag, False))
    return environments


def _slurm(top: Section) -> Slurm | None:
    if top.raw("slurm") is None:
        return None
    section = Section(f"{top.where}, [slurm]", top.raw("slurm"),
                      ("ranks_per_node", "options", "setup"))
    if section.raw("ranks_per_node") is None:
        raise UsageError(f"{section.where} needs ranks_per_node")
    return Slurm(section.get("ranks_per_node", as_count, 1), section.get("options", as_words, ()),
                 tuple(section.axis("setup", as_text, [])))


def _with_pilot(run: Run, build: Build, environment: Environment) -> Run:
    """The pilot is the same case in one variant, with no thread."""
    bare = replace(environment, args=take(environment.args, "--modes")[0], preload=False)
    return replace(run, pilot=replace(run, build=build, environment=bare, repeat=1,
                                      args=(*take(run.args, "--modes")[0], "--modes", "none")))


def _check_hosts(section: Section, runs: list[Run]) -> None:
    if (runs and section.axis("hosts", _hosts, [1]) != [1]
            and all(run.network == NATIVE_NETWORK for run in runs)):
        raise UsageError(f"{section.where}: hosts counts emulated hosts, and so needs a rate under "
                         'networks, such as "2gbit"')


def _expand(entry: Section, top: Section, builds: dict[str, Build],
            environments: dict[str, Environment], slurm: Slurm | None, room: int) -> list[Run]:
    def axis(key: str, check: Callable[[Any], Any], default: list[Any]) -> list[Any]:
        return entry.axis(key, check, top.axis(key, check, default))

    program = entry.get("program", _one_of("program", _PROGRAMS), "")
    if not program:
        raise UsageError(f"{entry.where} needs a program: one of {', '.join(_PROGRAMS)}")
    chosen = entry.axis("environments", _one_of("environment", environments), list(environments))
    pairs = [(builds[build], environments[environment])
             for build in entry.axis("builds", _one_of("build", builds), list(builds))
             for environment in chosen
             if environments[environment].mpi in ("", builds[build].installation.mpi_family)]
    networks, ranks = axis("networks", _network, [NATIVE_NETWORK]), axis("ranks", as_count, [2])
    if program == "overlap_transfer":
        ranks = entry.axis("ranks", as_count, [1])
    sizes = axis("sizes", _size, [""])
    if program == "overlap_waits":
        if entry.axis("sizes", _size, [""]) != [""]:
            raise UsageError(f"{entry.where}: overlap_waits takes no sizes; each wait has its own")
        sizes = [""]
    repeats = entry.get("repeats", as_count, top.get("repeats", as_count, 1))
    if slurm and networks != [NATIVE_NETWORK]:
        raise UsageError(f"{entry.where}: an emulated link cannot be used with [slurm]")
    cases: list[tuple[str, ...]] = [entry.get("args", _args, ())]
    equal_work = program in _WITH_COMPUTE_SWEEP and entry.get(
        "equal_work", as_flag, top.get("equal_work", as_flag, False))
    if equal_work:
        if any(take(environment.args, "--compute")[1] for _, environment in pairs):
            raise UsageError(f"{entry.where}: with equal_work, --compute belongs in the "
                             "benchmark's args, and not in an environment's")
        cases = single_cases(*cases)
        ranges = axis("sizes", lambda size: tuple(single_sizes(_size(size))), [("",)])
        sizes = list(dict.fromkeys(itertools.chain(*ranges)))
    hosts = axis("hosts", _hosts, [1])
    # A host with no rank would only take CPUs from the others.
    layouts = list(itertools.islice((
        (network, count, job) for network in networks for job in ranks
        for count in ([1] if network == NATIVE_NETWORK
                      else sorted({min(each, job) for each in hosts}))), room + 1))
    total = len(pairs) * len(cases) * len(layouts) * len(sizes) * repeats
    if total > room:
        raise UsageError(f"{entry.where} has {total} runs or more, which takes the campaign over "
                         f"the limit of {MAX_RUNS}; split it")
    label = entry.get("label", as_text, "").strip()
    timeout_s = entry.get("timeout_s", as_seconds,
                          top.get("timeout_s", as_seconds, _DEFAULT_TIMEOUT_S))
    runs = [Run(program, args, label, timeout_s, slurm.ranks_per_node if slurm else None,
                *pair, *layout, size, repeat)
            for pair in pairs for args in cases for layout in layouts for size in sizes
            for repeat in range(1, repeats + 1)]
    _check_hosts(entry, runs)
    return [_with_pilot(run, *pairs[0]) for run in runs] if equal_work else runs


def read_campaign(path: Path) -> Campaign:
    content, text = read_toml(path)
    # Before the keys, since a newer format may have new ones.
    check_version(path, content.get("format_version", 1))
    top = Section(str(path), content,
                  ("format_version", "seed", *_SHARED_KEYS, "slurm", "benchmark"))
    check_version(path, top.get("format_version", as_count, 1))
    entries = top.raw("benchmark")
    if not entries:
        raise UsageError(f"{path} has no [[benchmark]] table; is it truncated?")
    builds, environments, slurm = _builds(top, path.parent), _environments(top), _slurm(top)
    runs: dict[str, Run] = {}
    for index, table in enumerate(entries if isinstance(entries, list) else [entries], 1):
        entry = Section(f"{path}, benchmark {index}", table,
                        ("program", "args", "label", *_SHARED_KEYS))
        for run in _expand(entry, top, builds, environments, slurm, MAX_RUNS - len(runs)):
            if runs.setdefault(run.name, run) is not run:
                raise UsageError(f"{entry.where} repeats an earlier one; use repeats or a label")
    if not runs:
        raise UsageError(f"{path} has no runs: its environments are for another MPI")
    ordered = list(runs.values())
    _check_hosts(top, ordered)
    # Each repeat is shuffled by itself, so that an interrupted campaign is still balanced.
    random.Random(top.get("seed", as_count, 1)).shuffle(ordered)
    return Campaign(path, text, sorted(ordered, key=lambda run: run.repeat), slurm)
