"""A sweep's output folder. What is finished is read from the runs' own files, and nowhere else."""

import csv
import errno
import fcntl
import io
import itertools
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import Failure, UsageError
from ..files import read_text, read_versioned_json, write_text, write_versioned_json
from ..results.load import MAX_RESULTS_BYTES
from ..results.model import Case
from ..results.spreadsheet import protect
from .campaign import Campaign, Run
from .equal_work import Rows, with_fixed_times, with_percentages

LOG = "log.txt"
# How a launch ended, if it ended badly.
PROBLEM = "problem.txt"
# MPICH's own thread can hang in MPI_Finalize. Once the results are complete, nothing is gained by
# waiting for the timeout.
FINALIZE_S = 3
LINGERED = "wrote all its results, but did not exit"
_SWEEP_COLUMNS = ("run", "repeat", "label", "build", "network", "environment")


def _completed(folder: Path) -> bool:
    try:
        meta = read_versioned_json(folder / "meta.json")
    except UsageError:  # Absent, or cut off when the job was killed.
        return False
    return meta.get("completed") is True and (folder / "results.csv").exists()


class SweepFolder:
    def __init__(self, root: Path, campaign: Campaign) -> None:
        self.root, self.campaign = root, campaign

    @property
    def pilots(self) -> "SweepFolder":
        """The launches that equal_work needs first. They are no part of the results."""
        return SweepFolder(self.root / "pilots", self.campaign.pilots)

    def of(self, run: Run) -> Path:
        return self.root / "runs" / run.name

    def finished(self, run: Run) -> bool:
        return _completed(self.of(run))

    def pending(self) -> list[Run]:
        return [run for run in self.campaign.runs if not self.finished(run)]

    def launchable(self) -> list[Run]:
        """The pending runs, with their compute fixed, except those that still lack their pilot."""
        pilots = self.pilots
        return [with_fixed_times(run, pilots.rows(run.pilot)) if run.pilot else run
                for run in self.pending() if not run.pilot or pilots.finished(run.pilot)]

    def problem(self, run: Run) -> str:
        note = self.of(run) / PROBLEM
        if note.exists():
            return note.read_text(errors="replace").strip()
        started = (self.of(run) / LOG).exists()
        return "ended without complete results" if started and not self.finished(run) else ""

    def check(self) -> None:
        """Refuses a folder in which results would be overwritten or dropped."""
        meta = self.root / "meta.json"
        ours = meta.exists() and "runs" in read_versioned_json(meta)
        taken = [name for name in ("meta.json", "results.csv") if (self.root / name).exists()]
        if taken and not ours:
            raise UsageError(f"{self.root} has a {taken[0]} that is not a sweep's; "
                             "name a new folder")
        names = {run.name for run in self.campaign.runs}
        for folder in sorted(self.root.glob("runs/*")):
            if folder.name not in names and _completed(folder):
                raise UsageError(f"{folder} is a finished run that this campaign does not have; "
                                 "name a new folder, or move such runs away")
        if ours and not (self.root / "runs").exists():
            raise UsageError(f"{self.root} has a sweep's results but not its runs/, so it cannot "
                             "be resumed; name a new folder")

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Holds the folder, and collects the results however the sweep ends."""
        self.root.mkdir(parents=True, exist_ok=True)
        self.check()
        with (self.root / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                # Any other error means a file system without locks, as some clusters have.
                if error.errno in (errno.EAGAIN, errno.EACCES):
                    raise Failure(f"another sweep is running in {self.root}") from None
            (self.root / "runs").mkdir(exist_ok=True)
            if not (self.root / "meta.json").exists():
                self._write_meta(set(), 0)
            write_text(self.root / "sweep.toml", self.campaign.text)
            try:
                yield
            finally:
                self.collect()

    def prepare(self, run: Run) -> None:
        """Gives a run an empty folder. An earlier attempt's files are kept under failed/."""
        folder = self.of(run)
        if folder.exists() and any(folder.iterdir()):
            (self.root / "failed").mkdir(exist_ok=True)
            places = (self.root / "failed" / f"{run.name}.{n}" for n in itertools.count(1))
            folder.rename(next(place for place in places if not place.exists()))
        folder.mkdir(parents=True, exist_ok=True)

    def rows(self, run: Run) -> Rows:
        path = self.of(run) / "results.csv"
        text = read_text(path, MAX_RESULTS_BYTES)
        rows = list(csv.DictReader(io.StringIO(text)))
        if not text.endswith("\n") or any(None in row or None in row.values() for row in rows):
            raise UsageError(f"{path} is truncated or was edited; remove its folder to repeat "
                             "that run")
        return rows

    def collect(self) -> None:
        runs = sorted(filter(self.finished, self.campaign.runs),
                      key=lambda run: (run.configuration, run.repeat))
        pilots = self.pilots
        tables = [(run, with_percentages(self.rows(run), pilots.rows(run.pilot))
                   if run.pilot and pilots.finished(run.pilot) else self.rows(run)) for run in runs]
        labels = _labels(tables)
        columns = dict.fromkeys(name for _, rows in tables for name in (rows[0] if rows else ()))
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys((*_SWEEP_COLUMNS, *columns))),
                                lineterminator="\n")
        writer.writeheader()
        for run, rows in tables:
            values = (run.name, run.repeat, *map(protect, (
                labels[run.name], run.build.name, run.network, run.environment.name)))
            writer.writerows(row | dict(zip(_SWEEP_COLUMNS, values)) for row in rows)
        if columns:
            write_text(self.root / "results.csv", text.getvalue())
        self._write_meta({run.name for run in runs}, sum(len(rows) for _, rows in tables))

    def _write_meta(self, finished: set[str], rows: int) -> None:
        write_versioned_json(self.root / "meta.json", {
            "completed": len(finished) == len(self.campaign.runs), "rows": rows,
            "runs": [{"name": run.name, "finished": run.name in finished,
                      "problem": self.problem(run) or None} for run in self.campaign.runs]})


def _labels(tables: list[tuple[Run, Rows]]) -> dict[str, str]:
    """Each run's label. Arguments that no column records, such as --thread-level, join it
    wherever two benchmarks would otherwise pass for repeats of one case."""
    arguments: dict[tuple[object, ...], set[tuple[str, tuple[str, ...]]]] = {}
    for run, rows in tables:
        for row in rows:
            fixed = {"compute_asked_us": ""} if row.get("compute_pct") else {}
            case = (run.label, run.build.name, run.network, run.environment.name,
                    *map((row | fixed).get, Case._fields))
            arguments.setdefault(case, set()).add((run.program, run.args))
    clashing = {entry for entries in arguments.values() if len(entries) > 1 for entry in entries}
    return {run.name: f"{run.label} {shlex.join(run.args)}".strip()
            if (run.program, run.args) in clashing else run.label for run, _ in tables}
