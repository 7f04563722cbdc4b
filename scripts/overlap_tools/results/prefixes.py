"""Takes off whatever a launcher or a log has put before each line.

What stands before a suite's opening line is the prefix. The lines below have one of the same shape:
the same punctuation, with other words and numbers in between.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

_LONGEST = 300
# The suite's next comment or header follows within this many characters.
_NEAR = 20_000


@lru_cache(maxsize=64)
def _pattern(shape: str, last_word: int) -> re.Pattern[str]:
    parts = [r"\w++" if part == "w" else re.escape(part) for part in shape]
    if last_word:  # It touches the line's own first word, so only its length says where it ends.
        parts[-1] = rf"\w{{{last_word}}}"
    return re.compile("^" + "".join(rf"[ \t]*+{part}" for part in parts), re.MULTILINE)


def prefix_before(text: str, start: int) -> re.Pattern[str] | None:
    """Matches each line's prefix, if that is shaped like what precedes `start` on its line."""
    prefix = text[max(start - _LONGEST, 0):start].rpartition("\n")[2]
    if not prefix.strip():
        return None
    last_word = re.search(r"\b\w*$", prefix)
    return _pattern("".join(re.sub(r"\w+", "w", prefix).split()),
                    len(last_word[0]) if last_word else 0)


def _recurs(prefix: re.Pattern[str], text: str, start: int) -> bool:
    """A script's `echo -n` puts words before one line only, and rows must not lose theirs."""
    return any(text[match.end():match.end() + _LONGEST].lstrip(" \t").startswith(("#", "size"))
               for match in prefix.finditer(text, start + 1, start + _NEAR))


def without_prefixes(text: str, starts: Iterable[int]) -> str:
    """`starts` are the places in the text, which is in lower case, at which an output opens."""
    pieces: list[str] = []
    current: re.Pattern[str] | None = None
    done, recurs = 0, False
    for start in starts:
        prefix = prefix_before(text, start)
        if prefix == current and (recurs or not prefix):
            continue
        line = max(text.rfind("\n", done, start) + 1, done)
        pieces.append(current.sub("", text[done:line]) if current and recurs else text[done:line])
        current, recurs = prefix, bool(prefix and _recurs(prefix, text, start))
        done = line if recurs else start
    pieces.append(current.sub("", text[done:]) if current and recurs else text[done:])
    return "".join(pieces)
