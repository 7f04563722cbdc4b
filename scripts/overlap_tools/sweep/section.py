"""Checked access to the tables of a TOML file."""

import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from ..errors import UsageError, unknown
from ..files import MIB, read_text
from ..harmless import WITHHELD
from ..installation import split_command
from ..results.spreadsheet import UNPRINTABLE, printable

Item = TypeVar("Item")
MAX_BYTES = MIB

_HINTS = {
    "[“”‘’]": "use straight quotes",
    r'"[^"]*\\': "write a path with / or in single quotes",
    r"=\s*\d+,\d": "write a list in [brackets], and a decimal with a point",
    r"=\s*\[?\s*[^\s\"'\[{]*[A-Za-z:]": "text needs quotes, and true and false are lower case",
    r"^[^=\[]*$": "begin a comment with #",
}


def parse_toml(text: str) -> dict[str, Any]:
    # Text pasted from a web page is indented with no-break spaces.
    return tomllib.loads(text.replace("\xa0", " "))


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    text = read_text(path, MAX_BYTES)
    try:
        return parse_toml(text), text
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply") from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        hint = next((f"; {hint}" for pattern, hint in _HINTS.items()
                     if re.search(pattern, line[:200])), "")
        detail = f": {line.strip()[:80]!r}{hint}" if place else "; is the file truncated?"
        raise UsageError(f"{path} is not valid TOML: {error}{detail}") from None


def as_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise ValueError("text")
    if UNPRINTABLE.search(str(value)):
        raise ValueError("text with no control characters")
    if WITHHELD in str(value):
        raise ValueError("the real value, which only the original campaign file has")
    return str(value)


def as_variable(value: Any) -> str:
    return str(int(value)) if isinstance(value, bool) else as_text(value)


def as_flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def as_count(value: Any) -> int:
    if not re.fullmatch(r"[1-9]\d{0,8}(\.0)?", str(value).strip()):
        raise ValueError("a whole number from 1 up")
    return int(float(value))


def as_seconds(value: Any) -> float:
    if not re.fullmatch(r"\d{1,7}(\.\d+)?", str(value).strip()) or not float(value):
        raise ValueError("a number of seconds, above 0 and below ten million")
    return float(value)


def as_words(value: Any) -> tuple[str, ...]:
    """A list of words, or a string to split as a shell would."""
    if isinstance(value, str):
        return tuple(map(as_text, split_command(value, "the words")))
    if not isinstance(value, list):
        raise ValueError("a string or a list of words")
    return tuple(map(as_text, value))


class Section:
    """A table whose keys may come in any letter case, and with - for _."""

    def __init__(self, where: str, content: Any, keys: Iterable[str]) -> None:
        if not isinstance(content, dict):
            raise UsageError(f"{where} must be a table")
        self.where = where
        self._values: dict[str, Any] = {}
        valid = list(keys)
        for written, value in content.items():
            key = written.strip().lower().replace("-", "_")
            if key not in valid:
                raise UsageError(f"{where}: {unknown('key', key, valid)}")
            if key in self._values:
                raise UsageError(f"{where}: {key!r} is given twice")
            self._values[key] = value

    def raw(self, key: str) -> Any:
        return self._values.get(key)

    def _checked(self, key: str, value: Any, check: Callable[[Any], Item]) -> Item:
        try:
            return check(value)
        except ValueError as error:
            raise UsageError(f"{self.where}: {key} needs {error}, not {value!r}") from None
        except UsageError as error:
            raise UsageError(f"{self.where}: {key}: {error}") from None

    def get(self, key: str, check: Callable[[Any], Item], default: Item) -> Item:
        return self._checked(key, self._values[key], check) if key in self._values else default

    def axis(self, key: str, check: Callable[[Any], Item], default: list[Item]) -> list[Item]:
        """A list of distinct values; one value needs no brackets."""
        given = self._values.get(key)
        if given is None:
            return default
        values = [self._checked(key, value, check)
                  for value in (given if isinstance(given, list) else [given])]
        if not values or len(set(values)) < len(values):
            raise UsageError(f"{self.where}: {key} "
                             + ("lists a value twice" if values else "is empty"))
        return values

    def named(self, key: str, keys: Iterable[str]) -> dict[str, "Section"]:
        """The tables [KEY.NAME]."""
        tables = self._values.get(key, {})
        if not isinstance(tables, dict):
            raise UsageError(f"{self.where}: write each of {key} as a table, [{key}.NAME]")
        sections: dict[str, Section] = {}
        for name, table in tables.items():
            tidy = " ".join(self._checked(key, name, as_text).split())
            if not tidy or printable(tidy) in map(printable, sections):
                raise UsageError(f"{self.where}: the name {name!r} in {key} is empty or taken")
            sections[tidy] = Section(f"{self.where}, [{key}.{name}]", table, keys)
        return sections
