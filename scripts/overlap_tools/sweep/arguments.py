"""Takes apart a benchmark's arguments, so that a launch can measure one case."""

import itertools
import re
from collections.abc import Sequence

# Flags whose lists multiply a launch's cases.
_LISTS = ("--op", "--window")
_UNITS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "": 1}


def take(args: Sequence[str], flag: str) -> tuple[tuple[str, ...], list[str]]:
    """The arguments without a flag, and the values that it had."""
    rest, values, words = [], [], iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        if name != flag:
            rest.append(word)
        else:
            values += (value if equals else next(words, "")).split(",")
    return tuple(rest), values


def single_cases(args: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The arguments once for each operation and window that they list."""
    choices: list[list[tuple[str, ...]]] = []
    for flag in _LISTS:
        args, values = take(args, flag)
        choices.append([(flag, value) for value in dict.fromkeys(values)] or [()])
    return [(*itertools.chain(*chosen), *args) for chosen in itertools.product(*choices)]


def _bytes(size: str) -> int:
    digits, unit = re.findall(r"(\d+)([KMG]?)", size.upper())[0]
    return int(digits) * _UNITS[unit]


def single_sizes(size: str) -> list[str]:
    """Each size of a range MIN:MAX, doubling as the benchmarks do. Raises ValueError."""
    least, colon, most = size.partition(":")
    if not colon:
        return [size]
    if not least or not 0 < _bytes(least) <= _bytes(most) < 1 << 63:
        raise ValueError('ranges that rise from a first size above 0, such as "1K:1M"')
    counts = (_bytes(least) << step for step in range((_bytes(most) // _bytes(least)).bit_length()))
    return [next(f"{count // factor}{unit}" for unit, factor in _UNITS.items()
                 if count % factor == 0) for count in counts]
