"""CSV as spreadsheets write it: any delimiter, a title above the header, either decimal mark."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UsageError

REQUIRED = ("benchmark", "operation", "mode")
MAYBE_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_HEADER_WITHIN_LINES = 100
_MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}
# A formula, or what a spreadsheet would turn into a number, a date or a missing value.
_NOT_SAFE_AS_TEXT = re.compile(r"NA$|\s*[=+\-@']|[\d\s.,/:eE%-]*\d[\d\s.,/:%-]*$")
UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """On one line and in one normal form, so that names which look the same are the same."""
    return unicodedata.normalize("NFC", UNPRINTABLE.sub(" ", text))


def protect(text: str) -> str:
    """Text that stays text in a spreadsheet cell; `unprotect` undoes it."""
    return "'" + text if _NOT_SAFE_AS_TEXT.match(text) else text


def unprotect(cell: str) -> str:
    return " ".join(printable(cell.replace("\u200b", "")).split()).removeprefix("'")


def _lines(text: str) -> Iterator[str]:
    """Unlike splitlines or StringIO, this makes no second copy of a large file."""
    return map(re.Match.group, re.finditer(r".+\n?|\n", text))


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", unprotect(cell).lower())


class Sheet:
    """The rows under a results header."""

    def __init__(self, path: Path, text: str, delimiter: str, header_line: int,
                 columns: list[str]) -> None:
        self.path, self.delimiter, self.columns = path, delimiter, columns
        self._text, self._header_line = text, header_line

    @staticmethod
    def find(path: Path, text: str) -> "Sheet | None":
        """None if no line looks like a results header."""
        for number, line in zip(range(1, _HEADER_WITHIN_LINES + 1), _lines(text)):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line[:csv.field_size_limit()]], delimiter=delimiter))
                columns = [column_name(cell.strip().strip('"')) for cell in cells]
                missing = [name for name in REQUIRED if name not in columns]
                if not missing:
                    return Sheet(path, text, delimiter, number, columns)
                if len(missing) == 1:
                    raise UsageError(f"{path}, line {number}: the header has no column "
                                     f"{missing[0]!r}, or is truncated")
        return None

    def may_be_cut_in(self, columns: Iterable[str]) -> bool:
        """Whether the file seems to stop inside its last value, and that is one of these columns'.

        Many editors save no last line end, so its absence alone is no sign.
        """
        lines = self._text[-10_000:].split("\n")[-2:]
        above, last = (line.rpartition(self.delimiter)[2].strip('" ') for line in ["", *lines][-2:])
        return (self.columns[-1] in columns and self.delimiter in lines[-1]
                and _decimals(last) < _decimals(above))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Line numbers and rows, each with one cell more than the header; the last is empty."""
        lines = _lines(self._text)
        for _ in range(self._header_line):
            next(lines)
        reader = csv.reader(lines, delimiter=self.delimiter,
                            skipinitialspace=self.delimiter != "\t")
        width, last_line = len(self.columns), self._text.count("\n") + 1
        marker = self.columns.index("benchmark")
        try:
            for row in reader:
                line = self._header_line + reader.line_num
                if len(row) != width:
                    self._fit(row, line, unfinished=line == last_line)
                row.append("")
                name = row[marker].strip().lower()
                if name.startswith("overlap_") or (name != "benchmark" and _holds_data(row)):
                    yield line, row
        except csv.Error as error:
            raise UsageError(f"{self.path}, line {self._header_line + reader.line_num}: "
                             f"{error}; is a quote left open?") from None

    def _fit(self, row: list[str], line: int, unfinished: bool) -> None:
        width = len(self.columns)
        text = "".join(row).strip()
        if not text or text.startswith("#"):
            row.clear()
        elif len(row) < width and unfinished:
            raise UsageError(f"{self.path} is truncated: line {line} ends after {len(row)} of "
                             f"{width} fields")
        elif "".join(row[width:]).strip():
            raise UsageError(f"{self.path}, line {line} has {len(row)} fields, but the header has "
                             f"{width}; a decimal comma needs quotes or another delimiter")
        elif any("\n" in cell for cell in row[-1:]):
            raise UsageError(f"{self.path}, line {line}: a quote is left open")
        # Excel leaves out empty cells at the end of a row.
        row[:] = (row + [""] * width)[:width]

    def decimal_mark(self, indices: Iterable[int]) -> str:
        """The mark that the first unambiguous number in these columns uses."""
        indices, doubtful = list(indices), None
        for line, row in self.rows():
            for cell in (_bare_number(row[index]) for index in indices):
                marks = re.sub(r"[^.,]", "", cell)
                if MAYBE_GROUPED.fullmatch(cell):
                    if self.delimiter != "," or marks == ",":
                        doubtful = doubtful or (line, cell)
                elif marks and re.fullmatch(r"[-+\d.,eE]+", cell):
                    only_groups = len(marks) > 1 and len(set(marks)) == 1
                    return marks[-1].translate(str.maketrans(".,", ",.") if only_groups else {})
        if doubtful:
            raise UsageError(f"{self.path}, line {doubtful[0]}: {doubtful[1]!r} is ambiguous, and "
                             "no other number shows whether its mark is a decimal mark or groups "
                             "thousands; save the file with commas between the fields, decimal "
                             "points and no grouping")
        return "."


def _decimals(cell: str) -> int:
    return len(re.sub(r"^[^.,]*[.,]?", "", cell))


def _holds_data(row: list[str]) -> bool:
    """Blank rows, comments and one-cell notes do not."""
    filled = [cell for cell in row if cell.strip()]
    return len(filled) > 1 and not filled[0].lstrip().startswith("#")


def _bare_number(cell: str) -> str:
    return re.sub(r"[\s'’\u200b]|%$", "", cell.strip()).replace("−", "-")


def parse_number(cell: str, mark: str) -> float | None:
    """None for an empty cell. Raises ValueError."""
    text = _bare_number(cell)
    if text.lower() in _MISSING:
        return None
    other = "," if mark == "." else "."
    if other in text:
        if not re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{mark}]\d*)?", text):
            raise ValueError(f"is not a number with {mark!r} as the decimal mark, "
                             "which the rest of the file uses")
        text = text.replace(other, "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None
    if not math.isfinite(number):
        raise ValueError("is not a finite number")
    return number


def parse_count(cell: str, mark: str) -> int | None:
    number = parse_number(cell, mark)
    if number is None:
        return None
    if not 0 <= number < 2 ** 63 or number != int(number):
        raise ValueError("is not a whole number from 0 up")
    mantissa, exponent, _ = cell.lower().partition("e")
    if exponent and sum(map(str.isdigit, mantissa)) < len(str(int(number))):
        raise ValueError("may have lost digits to a spreadsheet's rounding; "
                         "save the column as whole numbers")
    return int(number)
