"""A table of plain text, and its forms: aligned text, Markdown, LaTeX and HTML."""

import html
import re
from dataclasses import dataclass

_LATEX = str.maketrans({
    **{special: "\\" + special for special in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}", "µ": r"\textmu{}", "×": r"\texttimes{}",
})
# Brackets alone, as around an interval, are not a link, and a_b is not emphasis.
_MARKDOWN = re.compile(r"[\\`*<>|&~$#]|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])")


def _latex(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))
    if re.fullmatch(r"-[\d.]+", text):
        return "$-$" + escaped[1:]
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

    def _aligned(self, lines: list[list[str]]) -> list[list[str]]:
        widths = [max(map(len, column)) for column in zip(*lines)]
        return [[cell.ljust(width) if index < self.text_columns else cell.rjust(width)
                 for index, (cell, width) in enumerate(zip(line, widths))] for line in lines]

    def text(self) -> str:
        lines = ["  ".join(line).rstrip() for line in self._aligned([self.headings, *self.rows])]
        return "\n".join([self.caption, *lines]) + "\n"

    def markdown(self) -> str:
        head, *rows = self._aligned([list(map(_markdown, line))
                                     for line in (self.headings, *self.rows)])
        rule = ["-" * max(len(cell) - 1, 2) + ("-" if index < self.text_columns else ":")
                for index, cell in enumerate(head)]
        lines = [f"| {' | '.join(line)} |" for line in (head, rule, *rows)]
        return "\n".join([f"Table: {_markdown(self.caption)}", "", *lines]) + "\n"

    def latex(self) -> str:
        first = int(self.grouped)
        head, *rows = [" & ".join(line[first:]) + r" \\" for line in self._aligned(
            [list(map(_latex, line)) for line in (self.headings, *self.rows)])]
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
