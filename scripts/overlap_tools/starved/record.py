"""Reads the `starved` part of a report or a log. docs/where.md has its layout.

Anyone may have written a log, so every value is checked before it is used.
"""

from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")

MOST_RANKS = 2 ** 31
_MOST_SECONDS = 1e11  # As a time of day, this is still a year of four digits.


class Damaged(ValueError):
    """Says which value is wrong."""


class Object(NamedTuple):
    """A program or a library, as the job had loaded it."""

    path: str
    build_id: str
    is_program: bool


class Address(NamedTuple):
    object: Object
    offset: int  # Of the instruction after the call.


class Entry(NamedTuple):
    """A wait. Between nodes it is only one end: the absent end has no `call`, and the waiting end
    no `absent_until`."""

    seconds: float
    rank: int | None
    call: str | None
    waiting_at: tuple[Address, ...]
    absent_rank: int
    absent_until: tuple[Address, ...]
    first_s: float
    last_s: float


def checked(value: Any, kind: type[Value], name: str) -> Value:
    if type(value) is not kind:
        raise Damaged(f"{name} is missing or is no {kind.__name__}")
    return value


def whole_number(value: Any, name: str, limit: int = MOST_RANKS) -> int:
    if type(value) is not int or not 0 <= value < limit:
        raise Damaged(f"{name} is no whole number from 0 to {limit - 1}")
    return value


def seconds(value: Any, name: str) -> float:
    if type(value) not in (int, float) or not 0 <= value < _MOST_SECONDS:
        raise Damaged(f"{name} is no time in seconds")
    return float(value)


def seconds_or_none(value: Any, name: str) -> float | None:
    return None if value is None else seconds(value, name)


def text_or_empty(value: Any, name: str) -> str:
    return "" if value is None else checked(value, str, name)


def _object(content: dict[str, Any]) -> Object:
    return Object(checked(content.get("path"), str, "an object's path"),
                  text_or_empty(content.get("build_id"), "build_id"),
                  checked(content.get("is_program"), bool, "is_program"))


def _entry(content: dict[str, Any], objects: list[Object]) -> Entry:
    def address(frame: Any) -> Address:
        if type(frame) is not list or len(frame) != 2:
            raise Damaged("a frame is no pair of object and offset")
        return Address(objects[whole_number(frame[0], "a frame's object", len(objects))],
                       whole_number(frame[1], "a frame's offset", 2 ** 64))

    def stack(name: str) -> tuple[Address, ...]:
        return tuple(map(address, checked(content.get(name), list, name)))

    call = text_or_empty(content.get("call"), "call") or None
    return Entry(seconds(content.get("seconds"), "seconds"),
                 whole_number(content.get("rank"), "rank") if call else None, call,
                 stack("waiting_at"), whole_number(content.get("absent_rank"), "absent_rank"),
                 stack("absent_until"), seconds(content.get("first_s"), "first_s"),
                 seconds(content.get("last_s"), "last_s"))


def entries_of(content: dict[str, Any]) -> list[Entry]:
    starved = checked(content.get("starved"), dict, "starved")
    objects = [_object(checked(each, dict, "an object"))
               for each in checked(starved.get("objects"), list, "objects")]
    return [_entry(checked(each, dict, "a place"), objects)
            for each in checked(starved.get("places"), list, "places")]


class Record(NamedTuple):
    """What one job's recorder found."""

    mode: str
    wall_s: float
    unserved_s: dict[int, float | None]  # By rank. None where it could not be seen.
    entries: list[Entry]


def from_report(report: dict[str, Any]) -> Record:
    ranks = [checked(rank, dict, "a rank")
             for rank in checked(report.get("per_rank"), list, "per_rank")]
    return Record(
        checked(report.get("mode"), str, "mode"), seconds(report.get("wall_s"), "wall_s"),
        {whole_number(rank.get("rank"), "rank"):
         seconds_or_none(rank.get("unserved_s"), "unserved_s") for rank in ranks},
        entries_of(report))
