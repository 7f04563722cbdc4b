"""Sets a table in LaTeX so that it fits one column of a page, with no package but booktabs.

The type size is fixed, so widths can be worked out here. Text is wrapped, and an interval may go
below its value. Columns that still do not fit are left out if they are details, and otherwise go
into a further block below. Rows that do not fit the page go into a further part, which is a file of
its own.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from ..tables import Table

COLUMN_IN = 3.4  # One column of two.
_LINE_PT = 9.5
_GAP_PT = 6
# A narrow journal's column is this share of the usual 3.4 inches, and its page has room for this
# many lines above a caption.
_WIDTH_SHARE = 0.93
_PAGE_LINES = 50
_HEADING_PT = 48  # A heading wraps at this width, unless its numbers are wider.
# The widest of each class in 8-point Computer Modern, which is wider than Times or Libertine.
_CHARACTER_PT = ((r"[ ,.:;'!il\[\]]", 2.9), (r"[fjrst()]", 3.4), (r"[\d/]", 4.3),
                 (r"[a-kn-vx-z]", 4.8), (r"[^MW\x80-\U0010ffff]|[µ×]", 7.1), (r".", 8.8))
# Symbols come from math fonts; the text ones are often bitmaps, which publishers refuse.
_LATEX = str.maketrans({
    **{special: "\\" + special for special in "&%#_{}"}, "$": r"$\$$",
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}", "µ": r"$\mu$", "×": r"$\times$",
})

Lines = list[str]


class _Layout(NamedTuple):
    stacked: bool  # Intervals go below their values.
    text_share: float  # Of the width, for the columns that name the rows.


# From the roomiest to the tightest.
_LAYOUTS = (_Layout(False, 0.45), _Layout(True, 0.45), _Layout(True, 0.25))


@cache
def _character_width(character: str) -> float:
    return next(pt for pattern, pt in _CHARACTER_PT if re.match(pattern, character, re.DOTALL))


def _width(text: str) -> float:
    return sum(map(_character_width, text))


def _wrap(text: str, width: float) -> Lines:
    """Breaks at spaces, and inside a word only if that is too long for a line."""
    lines = [""]
    for word in text.split():
        if lines[-1] and _width(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
            continue
        lines += [""] * bool(lines[-1])
        for character in word:
            lines += [""] * (_width(lines[-1] + character) > width)
            lines[-1] += character
    return lines


def _escaped(text: str) -> str:
    if re.fullmatch(r"(?:-?[\d.]+)? ?(?:\[-?[\d.]+, -?[\d.]+\])?", text):
        escaped = text.replace("-", "$-$")
    else:
        escaped = re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))
    # After \\ or a rule, these would be read as its option.
    return "{}" + escaped if text.startswith(("[", "*")) else escaped


@dataclass
class _Column:
    align: str
    heading: Lines
    cells: list[Lines]

    def __post_init__(self) -> None:
        lines = {line for cell in (self.heading, *self.cells) for line in cell}
        self.width = _GAP_PT + max(map(_width, lines))


def _column(table: Table, index: int, text_pt: float, stacked: bool) -> _Column:
    texts = [row[index] for row in table.rows]
    if index < table.text_columns:
        cells = [_wrap(text, text_pt) for text in texts]
    else:
        cells = [re.split(r" (?=\[)", text) if stacked else [text] for text in texts]
    widest = max((_width(line) for cell in cells for line in cell), default=0)
    return _Column("l" if index < table.text_columns else "r",
                   _wrap(table.headings[index], max(widest, _HEADING_PT)), cells)


def _blocks(table: Table, width: float, layout: _Layout) -> Iterator[list[_Column]]:
    """Each has the columns that name the rows, and as many of the others as fit."""
    first = int(table.grouped)
    share = layout.text_share if table.text_columns < len(table.headings) else 1 - _GAP_PT / width
    # A tight layout wraps between words, and breaks no word that a roomy one would keep.
    words = {word for row in table.rows for text in row[first:table.text_columns]
             for word in text.split()}
    each = width / (table.text_columns - first)
    text_pt = max(share * each, min(_LAYOUTS[0].text_share * each, max(map(_width, words | {""}))))
    columns = [_column(table, index, text_pt, layout.stacked)
               for index in range(first, len(table.headings))]
    names, block = columns[:table.text_columns - first], list[_Column]()
    for column in columns[len(names):]:
        if block and sum(one.width for one in (*names, *block, column)) > width + _GAP_PT:
            yield [*names, *block]
            block = []
        block.append(column)
    yield [*names, *block]


def _row(cells: list[Lines], from_bottom: bool = False) -> Lines:
    height = max(map(len, cells))
    padded = (([""] * height + cell)[-height:] if from_bottom else (cell + [""] * height)[:height]
              for cell in cells)
    return [" & ".join(map(_escaped, line)) + r" \\" for line in zip(*padded)]


def _spanning(text: str, columns: int, width: float, form: str = "{}") -> Lines:
    """It takes no room in the columns, which would otherwise stretch unevenly."""
    lines = (form.format(_escaped(line)) for line in _wrap(text, width) if line)
    return [rf"\multicolumn{{{columns}}}{{@{{}}l@{{}}}}{{\rlap{{{line}}}}} \\" for line in lines]


def _units(table: Table, block: list[_Column], width: float) -> Iterator[Lines]:
    """The rows, in runs that stay on one page: each group, or else each row."""
    unit: Lines = []
    title: Lines = []
    for index, (name, *_) in enumerate(table.rows):
        row = _row([column.cells[index] for column in block])
        if table.grouped and name:
            # Italics are wider.
            title = [r"\addlinespace", *_spanning(name, len(block), 0.92 * width, r"\emph{{{}}}")]
        if not index or name or not table.grouped or len(unit) > _PAGE_LINES / 2:
            yield from filter(None, [unit])
            unit = list(title)
        unit += row
    yield from filter(None, [unit])


def _height(lines: Lines) -> float:
    """Rules and added space take about half a line."""
    return sum(1 if line.endswith(r"\\") else 0.55 for line in lines)


def _parts(table: Table, width: float, layout: _Layout, notes: list[str]) -> list[list[Lines]]:
    """For each page, its tabulars."""
    parts: list[list[Lines]] = [[]]
    for block in _blocks(table, width, layout):
        aligns = r"@{\extracolsep{\fill}}" + "".join(column.align for column in block) + "@{}"
        head = [rf"\begin{{tabular*}}{{{width:.0f}pt}}{{{aligns}}}", r"\toprule",
                *_row([column.heading for column in block], from_bottom=True), r"\midrule"]
        foot = [r"\bottomrule", r"\end{tabular*}"]
        units = list(_units(table, block, width))
        room = _PAGE_LINES - len(notes) - _height(head + foot)
        # A block that has to be split begins a page.
        if parts[-1] and sum(map(_height, units)) + sum(map(_height, parts[-1])) > room:
            parts.append([])
        body: Lines = []
        for unit in units:
            if body and _height(body + unit) > room:
                parts[-1].append(head + body + foot)
                parts.append([])
                body = []
            body += unit
        parts[-1].append(head + body + foot)
    return parts


def _without_details(table: Table, width: float, essential: int) -> Table:
    """With as many columns as fit one block in the layout that the essential ones need."""
    def first(count: int) -> Table:
        return replace(table, headings=table.headings[:count],
                       rows=[row[:count] for row in table.rows])

    def fits(count: int, layout: _Layout) -> bool:
        return len(list(_blocks(first(count), width, layout))) == 1

    count = table.text_columns + essential
    layout = next((each for each in _LAYOUTS if fits(count, each)), _LAYOUTS[-1])
    while count < len(table.headings) and fits(count + 1, layout):
        count += 1
    return first(count)


def parts(table: Table, note: str, width_in: float, essential: int = 0) -> list[str]:
    """The text of each file. The note, which has the units, stands below each.

    If `essential` is not 0, the columns of numbers after so many are details.
    """
    width = _WIDTH_SHARE * width_in * 72.27
    if essential:
        table = _without_details(table, width, essential)
    notes = _wrap(f"{note} Part 99 of 99.", width)
    layouts = [_parts(table, width, layout, notes) for layout in _LAYOUTS]
    pages = min(layouts, key=lambda each: (len(each), sum(map(len, each))))
    texts = []
    for number, tabulars in enumerate(pages, 1):
        below = note + (f" Part {number} of {len(pages)}." if len(pages) > 1 else "")
        texts.append("\n".join([
            f"% {_escaped(table.caption)}",
            rf"{{\fontsize{{8}}{{{_LINE_PT}}}\selectfont\setlength\tabcolsep{{{_GAP_PT / 2:g}pt}}%",
            r"\begin{tabular}{@{}l@{}}",
            *("\n".join(tabular) + r" \\ \addlinespace" for tabular in tabulars),
            *(_escaped(line) + r" \\" for line in _wrap(below, width) if line),
            r"\end{tabular}}%"]) + "\n")
    return texts
