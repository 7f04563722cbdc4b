"""Says where a job starved, for `overlap where` and `overlap try`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, TypeVar

from ..formatting import count, number, ranges
from ..results.spreadsheet import printable
from .places import Place, places_of
from .record import Record
from .symbols import Frames, Names

Key = TypeVar("Key")

# A site is listed if it has this share of the longest, and lasts this long.
_LEAST_SHARE, _LEAST_S = 0.02, 0.001
_RANKS_WITH_OWN_FIGURE = 3
_WIDTH = 100


def _sum(parts: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    total: dict[Key, float] = defaultdict(float)
    for part in parts:
        for key, seconds in part.items():
            total[key] += seconds
    return total


def _ranks(ranks: Iterable[int | None]) -> str:
    known = {rank for rank in ranks if rank is not None}
    return f"rank{'s' if len(known) > 1 else ''} {ranges(known)}"


def _by_rank(seconds: Mapping[int, float]) -> str:
    """Names every rank, and gives the worst few a figure each."""
    order = sorted(seconds, key=lambda rank: -seconds[rank])
    cut = _RANKS_WITH_OWN_FIGURE if len(order) > _RANKS_WITH_OWN_FIGURE + 1 else len(order)
    parts = [f"{number(seconds[rank])} s for rank {rank}" for rank in order[:cut]]
    if rest := order[cut:]:
        parts.append(f"up to {number(seconds[rest[0]])} s for each of {_ranks(rest)}")
    return ", ".join(parts)


def _stack(label: str, frames: Frames) -> list[str]:
    """Every frame, since nothing tells a statically linked library from the program's own code."""
    lines = [f"   {label:6}{frames[0] if frames else 'an unknown place'}"]
    for inner, frame in pairwise(frames):
        # A stripped file's name is given once.
        if frame.startswith((file := inner.rpartition("+0x")[0]) + "+0x"):
            frame = frame.removeprefix(file)
        if len(lines[-1]) + len(frame) + 3 > _WIDTH:
            lines.append(" " * 8)
        lines[-1] += f" < {frame}"
    return lines


class _Site:
    """The places that differ only in the absent rank, which a reader takes as one."""

    def __init__(self, places: list[Place]) -> None:
        self.places = places
        self.by_rank = _sum(place.by_rank for place in places)
        self.seconds = max(self.by_rank.values()) if places[0].call else places[0].seconds

    def _absence(self) -> list[str]:
        by_return = _sum(place.by_return for place in self.places)
        absent = {place.absent_rank: place.seconds for place in self.places}
        were = "was" if len(absent) == 1 else "were"
        if not by_return:
            lines = [f"   for {_ranks(absent)}, whose unserved time is not known: this may be time "
                     "on the wire"]
        else:
            until = max(by_return, key=by_return.__getitem__)
            share = by_return[until] / sum(by_return.values())
            lines = [f"   while {_ranks(absent)} {were} away"
                     + (f", for {share:.0%} of that time" if share < 0.9 else ""),
                     *_stack("until", until)]
            if unseen := [place.absent_rank for place in self.places if not place.by_return]:
                lines.append(f"   The wait for {_ranks(unseen)} may be time on the wire: unserved "
                             "time is not known there.")
        return lines + ([f"   That is {_by_rank(absent)}."] if len(absent) > 1 else [])

    def lines(self) -> list[str]:
        first = self.places[0]
        several = len(self.by_rank if first.call else self.places) > 1
        time = f"{'up to ' if several else ''}{number(self.seconds)} s"
        if not first.call:
            return [f"Work waited {time}", *self._absence(),
                    "   Who waited for it, and where, is not known."]
        lines = [f"{_ranks(self.by_rank).capitalize()} waited {time} in {printable(first.call)}",
                 *_stack("at", first.waiting_at), *self._absence()]
        if remote := _sum(place.remote_waits for place in self.places if place.by_return):
            lines.append("   Between nodes, matched by time of day. With the time on the wire, the "
                         f"wait was {number(max(remote.values()))} s.")
        return lines


class Findings:
    def __init__(self, record: Record) -> None:
        self._record = record
        grouped: dict[tuple[str | None, Frames], list[Place]] = defaultdict(list)
        for place in places_of(record, Names(record.entries).of):
            grouped[place.call, place.waiting_at or place.absent_until].append(place)
        sites = sorted(map(_Site, grouped.values()), key=lambda site: -site.seconds)
        self._found = len(sites)
        self._sites = [site for site in sites
                       if site.seconds >= max(_LEAST_S, _LEAST_SHARE * sites[0].seconds)]

    def as_json(self) -> list[dict[str, Any]]:
        places = sorted((place for site in self._sites for place in site.places),
                        key=lambda place: -place.seconds)
        return [{"seconds": round(place.seconds, 6), "absent_rank": place.absent_rank,
                 "call": place.call, "waiting_at": place.waiting_at,
                 "absent_until": place.absent_until} for place in places]

    def places(self, most: int) -> list[str]:
        """A paragraph for each."""
        shown = self._sites[:most]
        paragraphs = [f"{index}. " + "\n".join(site.lines()) for index, site in enumerate(shown, 1)]
        if shown and self._found > len(shown):
            paragraphs.append(f"Left out: {count(self._found - len(shown), 'shorter place')}.")
        return paragraphs

    def absent_ranks(self) -> list[str]:
        """Sentences on the ranks' whole unserved time, which does not depend on any place."""
        times = self._record.unserved_s
        seen = {rank: seconds for rank, seconds in times.items() if seconds is not None}
        # As in the library's text report: a tenth of the worst, and a hundredth of the run.
        least_s = max(max(seen.values(), default=0) / 10, self._record.wall_s / 100)
        lines = []
        if matter := {rank: seconds for rank, seconds in seen.items() if seconds > least_s}:
            lines.append(f"Unserved in all: {_by_rank(matter)}.")
        if unseen := times.keys() - seen.keys():
            lines.append(f"Unserved time could not be seen on {_ranks(unseen)}.")
        return lines
