"""Compares output field by field, leaving out only the fields that vary between plain launches.

Nothing is assumed about what a field means. Ranks' lines arrive in any order, so a line is matched
with its counterparts in other launches by what it holds and not by where it stands.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from operator import and_
from typing import TypeVar

# A word or a number, with its sign and exponent, or one other character.
_FIELD = re.compile(r"[-+]?[\w.]+(?:(?<=\d[eEdD])[-+]\d+)?|\S")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"\w")
# Searching further for a line's counterpart would take quadratic time.
_CANDIDATES = 200

Fields = tuple[str, ...]
# A line of the plain launches, with None for each field that varied.
Template = tuple[str | None, ...]
_Line = TypeVar("_Line", str, Fields)


def split(line: str) -> Fields:
    return tuple(_FIELD.findall(line))


def without_numbers(line: Fields) -> Template:
    return tuple(None if _DIGIT.search(field) else field for field in line)


def _without_words(line: Fields) -> Template:
    return tuple(None if _WORD.search(field) else field for field in line)


def _template(lines: list[Fields]) -> Template:
    return tuple(column[0] if len(set(column)) == 1 else None for column in zip(*lines))


def _fits(line: Fields, template: Template) -> bool:
    return all(wanted in (None, field) for field, wanted in zip(line, template))


def grouped(lines: list[_Line], key: Callable[[_Line], Template]
            ) -> defaultdict[Template, list[_Line]]:
    groups = defaultdict(list)
    for line in lines:
        groups[key(line)].append(line)
    return groups


def _without(lines: list[str], unwanted: Counter[str]) -> Iterator[str]:
    left = unwanted.copy()
    for line in lines:
        if left[line] > 0:
            left[line] -= 1
        else:
            yield line


class _Family:
    """Lines of one shape, such as the rows of a table, from each plain launch."""

    def __init__(self, launches: list[list[Fields]]) -> None:
        # Columns that have the same values in every launch, such as a rank or a step, tell which
        # line is which.
        fewest = min(map(len, launches))
        self.steady = [reduce(and_, map(Counter, column)).total() == fewest
                       for column in zip(*(zip(*lines) for lines in launches))]
        groups = [grouped(lines, self.key) for lines in launches]
        self.templates = {key: [_template(list(alike))
                                for alike in zip(*(each[key] for each in groups))]
                          for key in list(groups[0])}
        self.unmatched = [[line for key, lines in each.items()
                           for line in lines[len(self.templates.get(key, ())):]] for each in groups]

    def key(self, line: Fields) -> Template:
        return tuple(field if steady else None for field, steady in zip(line, self.steady))


class Expected:
    """What the plain launches printed on one stream."""

    def __init__(self, launches: list[list[str]]) -> None:
        self.same: Counter[str] = reduce(and_, [Counter(lines) for lines in launches])
        rest = [[split(line) for line in _without(lines, self.same)]
                for lines in launches]
        # First the lines in which only numbers vary, and then those in which words do, as a date's.
        self._families: list[tuple[Callable[[Fields], Template], dict[Template, _Family]]] = []
        for shape in (without_numbers, _without_words):
            groups = [grouped(lines, shape) for lines in rest]
            families = {key: _Family([each[key] for each in groups]) for key in groups[0]
                        if all(key in each for each in groups)}
            self._families.append((shape, families))
            rest = [[line for key, lines in each.items()
                     for line in (families[key].unmatched[index] if key in families else lines)]
                    for index, each in enumerate(groups)]
        self._originals = {split(line): line
                           for line in _without(launches[0], self.same)}
        self.templates = [template for _, families in self._families for family in families.values()
                          for alike in family.templates.values() for template in alike]
        # Lines that only some plain launches print.
        self.occasional = {key: _template(lines) for key, lines in grouped(
            [line for lines in rest for line in lines], without_numbers).items()}

    def example(self, template: Template) -> str:
        """A line that the first plain launch printed."""
        return next(line for fields, line in self._originals.items()
                    if len(fields) == len(template) and _fits(fields, template))

    def differences(self, lines: list[str]) -> tuple[list[str | Template], list[str]]:
        """What a launch's lines lack, and those of them that no plain launch printed."""
        missing: list[str | Template] = [*(self.same - Counter(lines))]
        rest = [(line, split(line)) for line in _without(lines, self.same)]
        for shape, families in self._families:
            # Reversed, since lines mostly come in order and a list's end is cheap to take.
            waiting = {(name, key): alike[::-1] for name, family in families.items()
                       for key, alike in family.templates.items()}
            rest = [(line, fields) for line, fields in rest
                    if (name := shape(fields)) not in families
                    or not _take(waiting.get((name, families[name].key(fields)), []), fields)]
            missing += [template for alike in waiting.values() for template in alike]
        return missing, [line for line, fields in rest
                         if (seen := self.occasional.get(without_numbers(fields))) is None
                         or not _fits(fields, seen)]


def _take(templates: list[Template], line: Fields) -> bool:
    """Removes the template that the line fits most closely, if there is one."""
    if len(templates) > _CANDIDATES and _fits(line, templates[-1]):  # A long table, in order.
        templates.pop()
        return True
    near = range(len(templates) - 1, max(len(templates) - _CANDIDATES, 0) - 1, -1)
    fitting = [index for index in near if _fits(line, templates[index])]
    if fitting:
        del templates[min(fitting, key=lambda index: templates[index].count(None))]
    return bool(fitting)


def has_number(template: Template) -> bool:
    return any(field and _DIGIT.search(field) for field in template)
