"""A run's results, as lines for the terminal, as JSON and as JUnit XML."""

import re
import socket
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

from .. import harmless, outputs
from ..installation import version
from ..jobs import log_tail
from .step import Facts

PASSED, FAILED, SKIPPED = "PASSED", "FAILED", "SKIPPED"

# XML 1.0 cannot hold these even when escaped, and launchers colour their output.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Result:
    name: str
    status: str
    reason: str
    seconds: float
    log: str | None  # Relative to the run's folder; None if no job ran.

    def line(self) -> str:
        return f"{self.status:8} {self.name:21} {self.seconds:6.1f} s  {self.reason}"


def make_folder(parent: Path, facts: Facts) -> Path:
    """A new folder named after the GPU. An earlier run's is never reused."""
    model = facts.get("gpu_model", "no gpu") if facts else "unknown gpu"
    name = "-".join(re.findall("[a-z0-9]+", model.lower())) or "gpu"
    numbers = count(2)
    folder = parent / name
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = parent / f"{name}.{next(numbers)}"


@dataclass
class Record:
    folder: Path
    launcher: list[str]
    quick: bool
    facts: Facts
    results: list[Result] = field(default_factory=list)
    date: str = field(
        default_factory=lambda: datetime.now(timezone.utc).isoformat(timespec="seconds"))

    def count(self, status: str) -> int:
        return sum(result.status == status for result in self.results)

    def summary(self) -> str:
        counts = (f"{self.count(status)} {status.lower()}" for status in (PASSED, FAILED, SKIPPED))
        failed = ", ".join(result.name for result in self.results if result.status == FAILED)
        return "\n".join([", ".join(counts), *([f"Failed: {failed}"] if failed else []),
                          f"Results and logs: {self.folder}"])

    def write(self, completed: bool) -> None:
        outputs.write_json(self.folder / "validate.json", {
            "overlap": version(), "date": self.date, "host": socket.gethostname(),
            "launcher": harmless.command(self.launcher), "quick": self.quick,
            "completed": completed, "stack": self.facts,
            "steps": [asdict(result) for result in self.results]})
        outputs.write(self.folder / "junit.xml", self._junit(completed) + "\n")

    def _junit(self, completed: bool) -> str:
        suite = ElementTree.Element(
            "testsuite", name="overlap validate", timestamp=self.date,
            tests=str(len(self.results) + (not completed)), failures=str(self.count(FAILED)),
            skipped=str(self.count(SKIPPED)), errors=str(int(not completed)),
            time=f"{sum(result.seconds for result in self.results):.3f}")
        for result in self.results:
            case = ElementTree.SubElement(suite, "testcase", classname="validate",
                                          name=result.name, time=str(result.seconds))
            if result.status == PASSED:
                ElementTree.SubElement(case, "system-out").text = result.reason
            elif result.status == SKIPPED:
                ElementTree.SubElement(case, "skipped", message=result.reason)
            else:
                ElementTree.SubElement(case, "failure", message=result.reason).text = (
                    log_tail(self.folder / result.log, 30) if result.log else None)
        if not completed:  # Or a CI server would show an interrupted run as a pass.
            case = ElementTree.SubElement(suite, "testcase", classname="validate", name="completed")
            ElementTree.SubElement(case, "error", message="the run did not reach its last step")
        ElementTree.indent(suite)
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + _NOT_XML.sub(
            "?", ElementTree.tostring(suite, encoding="unicode"))
