"""A table of plain text, and its forms: aligned text, Markdown and HTML."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

from tabulate import tabulate

# Brackets alone, as around an interval, are not a link, and a_b is not emphasis.
_MARKDOWN = re.compile(r"[\\`*<>|&~$#]|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])")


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

    def _tabulate(self, form: str, escape: Callable[[str], str] = str) -> str:
        head, *rows = (list(map(escape, line)) for line in (self.headings, *self.rows))
        align = ["left" if index < self.text_columns else "right"
                 for index in range(len(self.headings))]
        return str(tabulate(rows, head, form, disable_numparse=bool(rows),
                            colalign=align if rows else None))

    def text(self) -> str:
        return f"{self.caption}\n{self._tabulate('plain')}\n"

    def markdown(self) -> str:
        return f"Table: {_markdown(self.caption)}\n\n{self._tabulate('pipe', _markdown)}\n"

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(
                f"<{tag}{'' if index < self.text_columns else ' class=number'}>"
                f"{html.escape(cell)}</{tag}>" for index, cell in enumerate(cells)) + "</tr>\n"

        return (f"<div class=scroll tabindex=0><table><caption>{html.escape(self.caption)}"
                f"</caption><thead>{line(self.headings, 'th')}</thead><tbody>"
                + "".join(line(row, "td") for row in self.rows) + "</tbody></table></div>\n")
