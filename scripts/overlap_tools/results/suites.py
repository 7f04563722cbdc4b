"""Reads other suites' printed output, of which a job's log may hold several."""

import re
from itertools import groupby
from pathlib import Path

from ..errors import UsageError
from . import imb, nccl, osu
from .prefixes import without_prefixes
from .printout import Printout

# A suite is a module with `read` and with START, a pattern for the lines that open its output. Both
# get the text in lower case.
_SUITES = {"osu": osu, "imb": imb, "nccl": nccl}
# Looking ahead at the first character makes the search several times faster.
_START = re.compile("(?=[#o])(?:{})".format(
    "|".join(f"(?P<{name}>{suite.START})" for name, suite in _SUITES.items())), re.MULTILINE)
# A last row that ends in fewer than two decimals, unless the row above ends in a count.
_CUT_SHORT = re.compile(r"(\.\d+|[^\d\s])[ \t]*\n[ \t]*\d[^\n]*[ \t]\d+(\.\d?)?\Z")


def read_suites(path: Path, text: str) -> Printout | None:
    """None if the text has no suite's output in it."""
    text = text.lower()
    starts = list(_START.finditer(text))
    if (bare := without_prefixes(text, map(re.Match.start, starts))) != text:
        text, starts = bare, list(_START.finditer(bare))
    firsts = [next(alike) for _, alike in groupby(starts, lambda start: start.lastgroup)]
    if not firsts:
        return None
    if firsts[-1].lastgroup != "nccl" and _CUT_SHORT.search(text[-400:]):
        raise UsageError(f"{path} is truncated in its last number")
    out = Printout(path)
    cuts = [0, *(first.start() for first in firsts[1:]), len(text)]
    for first, begin, end in zip(firsts, cuts, cuts[1:]):
        _SUITES[str(first.lastgroup)].read(out, text[begin:end])
    return out
