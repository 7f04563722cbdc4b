"""Opens a run's folder, a sweep's folder or one file, whatever its layout."""

import argparse
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import UsageError, notice, unknown
from ..files import MIB, check_version, parse_json, read_text, read_versioned_json
from . import metadata, nccl_json, uti
from .limits import withhold
from .model import NATIVE_NETWORK, Case, Cell, ResultSet, Values, all_but, distinct
from .native import read_rows
from .printout import Printout
from .spreadsheet import Sheet, printable
from .suites import read_suites
from .summary import summarise

# About two million rows, which take some 2 GB of memory.
MAX_RESULTS_BYTES = 256 * MIB
FORMATS = ("Overlap's results (a folder, CSV or JSON), and the saved output of the OSU benchmarks, "
           "IMB (IMB-MPI1, -NBC, -RMA, -P2P), nccl-tests and the uti test")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")
_RCCL_FILE = re.compile(r'[\s\[{"]*numCycle\b')
_SUFFIXES = {"K": 2 ** 10, "M": 2 ** 20, "G": 2 ** 30}
_UNITS: dict[str, dict[str, float]] = {
    "compute_asked_us": {"NS": 1e-3, "US": 1, "MS": 1e3, "S": 1e6}}


def _json_as_csv(path: Path, content: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The metadata and rows of what `--format json` prints."""
    meta, rows = content.get("meta"), content.get("results")
    if not (isinstance(meta, dict) and isinstance(rows, list)
            and all(isinstance(row, dict) for row in rows)):
        raise UsageError(f"{path} is JSON, but not a benchmark's --format json or "
                         "nccl-tests' -J; name the run's folder or its results.csv")
    check_version(path, meta.get("format_version"))
    table = io.StringIO()
    writer = csv.DictWriter(table, list({key: None for row in rows for key in row}),
                            lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return meta, table.getvalue()


def _imported(printout: Printout, results: ResultSet) -> list[Cell]:
    rows = printout.cells()
    results.cautions += printout.cautions
    results.setup = {item: sorted(values) for item, values in printout.setup.items()}
    results.completed &= printout.completed
    return rows


def _rows(path: Path, text: str, results: ResultSet) -> list[Cell]:
    if sheet := Sheet.find(path, text):
        if "kind" in sheet.columns and "time_us" in sheet.columns:
            raise UsageError(f"{path} holds raw samples; name the results.csv beside it")
        if "rank" in sheet.columns and "time_us" in sheet.columns:
            raise UsageError(f"{path} holds each rank's times; name the results.csv beside it")
        rows = read_rows(sheet)
        results.absent = frozenset({"layout", "start"} - set(sheet.columns))
        if sheet.may_be_cut_in(Values._fields):
            results.completed = False
            results.cautions.append("the file ends with no line end, in a value with fewer digits "
                                    "than the one above it; if that is whole, add a line end")
        return rows
    text = text.replace("\xa0", " ")  # As copied from a web page.
    if printout := read_suites(path, text):
        return _imported(printout, results)
    if uti.HEADER.search(text):
        return uti.read_uti(path, text)
    raise UsageError(f"{path} has no header with the columns benchmark, operation and mode, and "
                     f"is in no other format that the tools read. They read {FORMATS}")


def _look_alikes(cells: list[Cell]) -> Iterator[str]:
    """A name that was retyped in some rows would split a series unnoticed."""
    for column, values in distinct(cells).items():
        seen: dict[str, str] = {}
        for name in sorted(value for value in values if isinstance(value, str)):
            first = seen.setdefault(unicodedata.normalize("NFKC", name).lower().rstrip("."), name)
            if first != name:
                yield f"the column {column} has {first!r} and {name!r}, which count as different"
                break


def _add_sweep(results: ResultSet, folder: Path, meta: dict[str, Any]) -> None:
    runs = [run for run in meta["runs"] if isinstance(run, dict)]
    finished = {str(run.get("name")) for run in runs if run.get("finished")}
    metadata.describe(results, {path.parent.name: read_versioned_json(path)
                                for path in sorted(folder.glob("runs/*/meta.json"))
                                if path.parent.name in finished})
    results.warnings += [printable(f"Run {run.get('name')} {run['problem']}")
                         for run in runs if run.get("problem")]


def _results_in(folder: Path) -> Path:
    file = folder / "results.csv"
    if not file.exists():
        below = [*sorted(folder.glob("*/results.csv")), *sorted(folder.glob("*/*/results.csv"))]
        hint = f"; name a folder that has one, such as {below[0].parent}" if below else ""
        raise UsageError(f"{folder} has no results.csv{hint}")
    return file


def _load(path: Path) -> ResultSet:
    file = _results_in(path) if path.is_dir() else path
    meta: dict[str, Any] = {}
    if file.name == "results.csv" and file.with_name("meta.json").exists():
        meta = read_versioned_json(file.with_name("meta.json"))
    text = _COLOUR_CODE.sub("", read_text(file, MAX_RESULTS_BYTES))
    if _RCCL_FILE.match(text[:100]):
        raise UsageError(f"{file} is the CSV or JSON of rccl-tests, which the tools do not read; "
                         "save what it prints")
    printout = None
    if text[:100].lstrip().startswith("{"):
        if nccl_json.is_nccl_json(content := parse_json(file, text)):
            printout = nccl_json.read(file, content)
        else:
            meta, text = _json_as_csv(file, content)
    name = file.resolve().parent.name if file.name == "results.csv" else file.stem
    results = ResultSet(printable(name), [], completed=meta.get("completed") is not False)
    rows = _imported(printout, results) if printout else _rows(file, text, results)
    if not rows:
        raise UsageError(f"{file} holds no results")

    if isinstance(meta.get("runs"), list):
        is_short = isinstance(meta.get("rows"), int) and len(rows) < meta["rows"]
        results.completed &= not is_short
        if is_short and path.is_dir():
            raise UsageError(f"{file} is truncated: it has {len(rows)} of {meta['rows']} rows. "
                             "Run the sweep again to rebuild it or, if you removed rows, name the "
                             "file and not its folder")
        _add_sweep(results, file.parent, meta)
    elif meta:
        metadata.describe(results, {"": meta})
        network = printable(str(meta.get("link_rate") or NATIVE_NETWORK))
        rows = [row._replace(case=row.case._replace(network=network)) for row in rows]
    results.cells = summarise(rows)
    if rows[0].runs:  # Another suite's overlap has its own definition, and is kept as printed.
        results.cells = withhold(results.cells, results.metas)
    if len(results.cells) < len(rows) and "runs" not in meta:
        results.cautions.append(f"{len(rows) - len(results.cells)} rows repeat a case, and count "
                                "as further launches of it")
    results.cautions += _look_alikes(results.cells)
    if not results.completed:
        results.cautions.append("the run did not complete, or the file is cut short")
    return results


def _number(column: str, word: str) -> float:
    text = word.strip().upper().removesuffix("IB")
    unit = next((unit for unit in _UNITS.get(column, _SUFFIXES) if text.endswith(unit)), "")
    return round(float(text.removesuffix(unit)) * _UNITS.get(column, _SUFFIXES).get(unit, 1), 3)


def selection(flag: str, text: str) -> tuple[str, list[Any]]:
    """The column and the values of COLUMN=VALUE[,VALUE]."""
    column, equals, words = text.partition("=")
    if not equals:
        raise UsageError(f"{flag} takes COLUMN=VALUE,VALUE, not {text!r}")
    if column not in all_but("dataset"):
        raise unknown("column", column, all_but("dataset"))
    if Case._field_defaults[column] is not None:
        return column, printable(words).split(",")
    try:
        return column, [_number(column, word) for word in words.split(",")]
    except ValueError:
        raise UsageError(f"{flag} {column} takes numbers, not {words!r}") from None


def add_only_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", action="append", default=[], metavar="COLUMN=VALUE[,VALUE]",
                        help="keep only these rows, such as size_bytes=2M; may be repeated")


def load(path: Path, only: list[str] | None = None) -> ResultSet:
    """`only` holds the values of --only. A column that a file leaves empty excludes nothing."""
    selections = [selection("--only", text) for text in only or []]
    results = _load(path)
    for column, wanted in selections:
        found = {getattr(cell.case, column) for cell in results.cells} - {"", None}
        if found and found.isdisjoint(wanted):
            shown = ", ".join(map(str, sorted(found)[:20]))
            raise UsageError(f"--only leaves nothing of {path}, where {column} is {shown}")
        if found:
            results.cells = [cell for cell in results.cells
                             if getattr(cell.case, column) in wanted]
    for caution in results.cautions:
        notice(f"{path}: {caution}")
    return results
