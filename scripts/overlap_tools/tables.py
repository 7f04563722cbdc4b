"""A table of plain text, and its forms: aligned text, Markdown, LaTeX and HTML."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

from tabulate import DataRow, TableFormat, tabulate

_LATEX = str.maketrans({
    **{special: "\\" + special for special in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}", "µ": r"\textmu{}", "×": r"\texttimes{}",
})
# Brackets alone, as around an interval, are not a link, and a_b is not emphasis.
_MARKDOWN = re.compile(r"[\\`*<>|&~$#]|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])")
# Rows alone. tabulate's own LaTeX formats escape too little, and have no place for a group's name.
_LATEX_ROW = DataRow("", " & ", r" \\")
_LATEX_ROWS = TableFormat(None, None, None, None, _LATEX_ROW, _LATEX_ROW, 0, None)


def _latex(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))
    if re.fullmatch(r"-?[\d.]+( \[-?[\d.]+, -?[\d.]+\])?", text):
        return text.replace("-", "$-$")
    # After \\ or a rule, these would be read as its option.
    return "{}" + escaped if text.startswith(("[", "*")) else escaped


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(lambda special: "\\" + special[0], text)


@dataclass
class Table:
    caption: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # These are aligned left; the rest hold numbers.
    # The first column names groups of rows. A page is narrow, so LaTeX puts it above each group.
    grouped: bool = False

    def _tabulate(self, form: str | TableFormat, escape: Callable[[str], str] = str,
                  first: int = 0) -> str:
        head, *rows = (list(map(escape, line[first:])) for line in (self.headings, *self.rows))
        align = ["left" if index < self.text_columns else "right"
                 for index in range(first, len(self.headings))]
        return str(tabulate(rows, head, form, disable_numparse=bool(rows),
                            colalign=align if rows else None))

    def text(self) -> str:
        return f"{self.caption}\n{self._tabulate('plain')}\n"

    def markdown(self) -> str:
        return f"Table: {_markdown(self.caption)}\n\n{self._tabulate('pipe', _markdown)}\n"

    def latex(self) -> str:
        first = int(self.grouped)
        head, *rows = self._tabulate(_LATEX_ROWS, _latex, first).split("\n")
        layout = ("l" * self.text_columns).ljust(len(self.headings), "r")[first:]
        for index, (name, *_) in enumerate(self.rows):
            if self.grouped and name:
                rows[index] = (rf"\addlinespace\multicolumn{{{len(layout)}}}{{l}}"
                               rf"{{\emph{{{_latex(name)}}}}} \\" + "\n" + rows[index])
        return "\n".join([f"% {_latex(self.caption)}", rf"\begin{{tabular}}{{{layout}}}",
                          r"\toprule", head, r"\midrule", *rows, r"\bottomrule",
                          r"\end{tabular}"]) + "\n"

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(
                f"<{tag}{'' if index < self.text_columns else ' class=number'}>"
                f"{html.escape(cell)}</{tag}>" for index, cell in enumerate(cells)) + "</tr>\n"

        return (f"<div class=scroll tabindex=0><table><caption>{html.escape(self.caption)}"
                f"</caption><thead>{line(self.headings, 'th')}</thead><tbody>"
                + "".join(line(row, "td") for row in self.rows) + "</tbody></table></div>\n")
