"""A sweep's output folder. What is finished is read from the runs' own files, and nowhere else."""

import errno
import fcntl
import hashlib
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import outputs
from ..errors import Failure, UsageError
from ..files import read_versioned_json
from ..results.model import NATIVE_NETWORK
from . import setup
from .campaign import Campaign, Run
from .equal_work import Rows, percentages, with_fixed_times
from .gather import SWEEP_COLUMNS, Finished, joined, read_rows
from .shared_copy import shared_copy

LOG = "log.txt"
# How a launch ended, if it ended badly.
PROBLEM = "problem.txt"
# The Slurm jobs that have been submitted and not yet seen to end.
JOBS = "slurm/jobs.json"
# MPICH's own thread can hang in MPI_Finalize. Once the results are complete, nothing is gained by
# waiting for the timeout.
FINALIZE_S = 3
LINGERED = "wrote all its results, but did not exit"
_IS_SWEEPS_META = outputs.json_with("runs", "rows", "completed")


def _completed(folder: Path) -> bool:
    try:
        meta = read_versioned_json(folder / "meta.json")
    except UsageError:  # Absent, or cut off when the job was killed.
        return False
    return meta.get("completed") is True and (folder / "results.csv").exists()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class RunsFolder:
    """Holds runs/, with a folder for each run of a campaign."""

    def __init__(self, root: Path, campaign: Campaign) -> None:
        self.root, self.campaign = root, campaign

    def of(self, run: Run) -> Path:
        return self.root / "runs" / run.name

    def finished(self, run: Run) -> bool:
        return _completed(self.of(run))

    def pending(self) -> list[Run]:
        return [run for run in self.campaign.runs if not self.finished(run)]

    def problem(self, run: Run) -> str:
        note = self.of(run) / PROBLEM
        if note.exists():
            return note.read_text(errors="replace").strip()
        started = (self.of(run) / LOG).exists()
        return "ended without complete results" if started and not self.finished(run) else ""

    def prepare(self, run: Run) -> None:
        """Gives a run an empty folder. An earlier attempt's files are kept under failed/."""
        folder = self.of(run)
        if folder.exists() and any(folder.iterdir()):
            (self.root / "failed").mkdir(exist_ok=True)
            places = (self.root / "failed" / f"{run.name}.{n}" for n in itertools.count(1))
            folder.rename(next(place for place in places if not place.exists()))
        folder.mkdir(parents=True, exist_ok=True)

    def meta(self, run: Run) -> dict[str, Any]:
        return read_versioned_json(self.of(run) / "meta.json")

    def rows(self, run: Run) -> Rows:
        return read_rows(self.of(run) / "results.csv")


class SweepFolder(RunsFolder):
    def __init__(self, root: Path, campaign: Campaign) -> None:
        super().__init__(root, campaign)
        # The launches that equal_work needs first. They are no part of the results.
        self.pilots = RunsFolder(root / "pilots", campaign.pilots)
        self._record: dict[str, Any] = {}  # The content of meta.json.
        self._observed = setup.Observed(False)
        self._admitted: set[Path] = set()

    def launchable(self) -> list[Run]:
        """The pending runs, with their compute fixed, except those that still lack their pilot."""
        return [with_fixed_times(run, self.pilots.rows(run.pilot)) if run.pilot else run
                for run in self.pending() if not run.pilot or self.pilots.finished(run.pilot)]

    def _finished_launches(self) -> list[tuple[RunsFolder, Run]]:
        return [(folder, run) for folder in (self.pilots, self) for run in folder.campaign.runs
                if folder.finished(run)]

    def _is_campaign_file(self, path: Path) -> bool:
        return path.exists() and path.samefile(self.campaign.path)

    def _is_our_copy(self, path: Path) -> bool:
        """A folder from before the checksum has only its meta.json to vouch for the copy."""
        found = _sha256(path.read_bytes())
        return (bool(self._record) and self._record.get("campaign_sha256", found) == found
                or found == _sha256(shared_copy(self.campaign.text).encode()))

    def _check_files(self) -> None:
        meta, copy = self.root / "meta.json", self.root / "sweep.toml"
        outputs.check(meta, _IS_SWEEPS_META)
        self._record = read_versioned_json(meta) if meta.is_file() and meta.stat().st_size else {}
        is_gathered = outputs.csv_with(*SWEEP_COLUMNS)
        for name in ("results.csv", "samples.csv"):
            outputs.check(self.root / name, lambda path: bool(self._record) and is_gathered(path))
        if not self._is_campaign_file(copy):
            outputs.check(copy, self._is_our_copy)
        if self.campaign.slurm:
            for root in (self.root, self.pilots.root):
                for path in (root / JOBS, *root.glob("slurm/nodes-*.sh")):
                    outputs.check(path, lambda _: bool(self._record))

    def _check_runs(self) -> None:
        names = {run.name for run in self.campaign.runs}
        for folder in sorted(self.root.glob("runs/*")):
            if folder.name not in names and _completed(folder):
                raise UsageError(f"{folder} is a finished run that this campaign does not have; "
                                 "name a new folder, or move such runs away")
        if self._record and not (self.root / "runs").exists():
            raise UsageError(f"{self.root} has a sweep's results but not its runs/, so it cannot "
                             "be resumed; name a new folder")

    def _kept_runs(self) -> list[Run]:
        """Those that are finished, or may yet finish in a batch job."""
        if (self.root / JOBS).exists() or (self.pilots.root / JOBS).exists():
            return self.campaign.runs
        return [run for _, run in self._finished_launches()]

    def check(self) -> None:
        """Refuses a folder in which files would be overwritten, runs dropped or set-ups mixed."""
        self._check_files()
        self._check_runs()
        if "setup" in self._record and self.pending() and (kept := self._kept_runs()):
            now = setup.describe(kept, self.campaign.slurm)
            if changes := setup.changes(self._record["setup"], now):
                raise UsageError(f"the runs in {self.root} had another set-up: "
                                 f"{'; '.join(changes)}. Restore it, or name a new folder")

    def _begin(self) -> None:
        """Says on disk that the sweep is unfinished, before any launch."""
        record = self._record
        if self.pending() and ("setup" in record or not self._kept_runs()):
            record["setup"] = setup.describe(self.campaign.runs, self.campaign.slurm)
        gathered = {run["name"] for run in record.get("runs", ()) if run.get("finished")}
        self._observed = setup.Observed(with_variables="setup" not in record)
        for run in filter(self.finished, self.campaign.runs):
            if run.name in gathered:
                self._observed.admit(run, self.meta(run))
                self._admitted.add(self.of(run))
                self._admitted.update([self.pilots.of(run.pilot)] if run.pilot else [])
        copy, text = self.root / "sweep.toml", shared_copy(self.campaign.text)
        record.setdefault("campaign_sha256", None)
        if not self._is_campaign_file(copy):
            record["campaign_sha256"] = _sha256(text.encode())
            outputs.write(copy, text)
        self._write_meta({run.name for run in self.campaign.runs if self.of(run) in self._admitted},
                         record.get("rows", 0))

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Holds the folder, and collects the results however the sweep ends."""
        self._check_files()
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / ".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                # Any other error means a file system without locks, as some clusters have.
                if error.errno in (errno.EAGAIN, errno.EACCES):
                    raise Failure(f"another sweep is running in {self.root}") from None
            self.check()
            (self.root / "runs").mkdir(exist_ok=True)
            self._begin()
            try:
                yield
            finally:
                try:
                    self.admit(self._finished_launches())
                finally:
                    self._collect()

    def admit(self, launches: list[tuple[RunsFolder, Run]]) -> None:
        """Sets aside the finished runs that saw another set-up than earlier ones, and refuses."""
        new = [(folder.meta(run), folder, run) for folder, run in launches
               if folder.of(run) not in self._admitted]
        refusals = []
        for meta, folder, run in sorted(new, key=lambda each: str(each[0].get("date"))):
            if changes := self._observed.admit(run, meta):
                folder.prepare(run)
                refusals.append(f"{run.name} had another set-up than the earlier runs, and is now "
                                f"in {folder.root / 'failed'}: {'; '.join(changes)}")
            else:
                self._admitted.add(folder.of(run))
        if refusals:
            raise UsageError(f"{refusals[0]}. Restore it, or name a new folder")

    def _gathered(self, run: Run) -> Finished:
        rows = self.rows(run)
        named = (percentages(rows, self.pilots.rows(run.pilot))
                 if run.pilot and self.pilots.finished(run.pilot) else {})
        return Finished(run, str(self.meta(run).get("link_rate") or NATIVE_NETWORK), rows, named)

    def _samples(self, finished: Finished) -> Rows:
        path = self.of(finished.run) / "samples.csv"
        return read_rows(path) if path.exists() else []

    def _collect(self) -> None:
        runs = sorted(filter(self.finished, self.campaign.runs),
                      key=lambda run: (run.configuration, run.repeat))
        finished = list(map(self._gathered, runs))
        if results := joined(finished, lambda each: each.rows):
            outputs.write(self.root / "results.csv", results)
        if samples := joined(finished, self._samples):
            outputs.write(self.root / "samples.csv", samples)
        self._write_meta({run.name for run in runs}, sum(len(each.rows) for each in finished))

    def _write_meta(self, finished: set[str], rows: int) -> None:
        self._record |= {
            "completed": len(finished) == len(self.campaign.runs), "rows": rows,
            "runs": [{"name": run.name, "finished": run.name in finished,
                      "problem": self.problem(run) or None} for run in self.campaign.runs]}
        outputs.write_json(self.root / "meta.json", self._record)
