"""From a job's entries to its places: joins the two ends of a wait, and adds up. Pure."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from .record import Address, Entry, Record
from .symbols import Frames

# Two ends belong together if their times of day share this much of the shorter one. Phases that
# follow each other may seem to share a little, since the nodes' clocks differ.
_LEAST_OVERLAP = 0.1
# The two ends time one wait differently, so unserved time may exceed its waits by this share.
_SLACK = 0.1


@dataclass
class Place:
    """One call's waits for one rank. With no `call`, work lay there and no wait for it is known."""

    call: str | None
    waiting_at: Frames
    absent_rank: int
    # By waiting rank, which is None where only the absent end is known.
    by_rank: dict[int | None, float] = field(default_factory=lambda: defaultdict(float))
    by_return: dict[Frames, float] = field(default_factory=lambda: defaultdict(float))
    # Of the ranks on other nodes: their whole waits, with the time on the wire.
    remote_waits: dict[int | None, float] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        """The worst rank's. Ranks wait at the same time, so a sum could exceed the run."""
        return max(self.by_rank.values())

    @property
    def absent_until(self) -> Frames:
        return max(self.by_return, key=self.by_return.__getitem__, default=())


class _WaitingEnd:
    """The waits at one place for one rank on another node, and the unserved time found for them."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.waits: dict[int | None, float] = defaultdict(float)
        for entry in entries:
            self.waits[entry.rank] += entry.seconds
        self.longest_s = max(self.waits.values())
        self.found: dict[Frames, float] = defaultdict(float)

    def overlaps(self, absent: Entry) -> bool:
        return any(min(entry.last_s, absent.last_s) - max(entry.first_s, absent.first_s)
                   >= _LEAST_OVERLAP * min(each.last_s - each.first_s for each in (entry, absent))
                   for entry in self.entries)

    def room_s(self, in_turn: bool) -> float:
        """How much more unserved time it can explain, if its ranks waited at once or in turn."""
        return (sum(self.waits.values()) if in_turn else self.longest_s) - sum(self.found.values())


def _share_out(absent: Entry, until: Frames, ends: list[_WaitingEnd]) -> float:
    """Gives an absent end's time to the waits that overlap it. Returns what none explains."""
    ends = [end for end in ends if end.overlaps(absent)]
    left_s = absent.seconds
    for in_turn in (False, True):
        # Places in one loop all overlap, and then only their lengths tell which ends are a pair.
        for end in sorted(ends, key=lambda end: abs(end.room_s(in_turn) - absent.seconds)):
            if (given_s := min(left_s, end.room_s(in_turn))) > 0:
                end.found[until] += given_s
                left_s -= given_s
    return left_s if left_s > _SLACK * sum(end.longest_s for end in ends) else 0.0


def places_of(record: Record, name: Callable[[tuple[Address, ...]], Frames]) -> list[Place]:
    """Longest first."""
    places: dict[tuple[object, ...], Place] = {}

    def place(call: str | None, frames: Frames, absent_rank: int) -> Place:
        return places.setdefault((call, frames, absent_rank),
                                 Place(call, frames if call else (), absent_rank))

    entries = sorted((entry for entry in record.entries if entry.seconds > 0),
                     key=lambda entry: -entry.seconds)
    halves: dict[tuple[str, Frames, int], list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.call and entry.absent_until:
            whole = place(entry.call, name(entry.waiting_at), entry.absent_rank)
            whole.by_rank[entry.rank] += entry.seconds
            whole.by_return[name(entry.absent_until)] += entry.seconds
        elif entry.call:
            halves[entry.call, name(entry.waiting_at), entry.absent_rank].append(entry)

    ends = {key: _WaitingEnd(each) for key, each in halves.items()}
    ends_for: dict[int, list[_WaitingEnd]] = defaultdict(list)
    for (_, _, absent_rank), end in ends.items():
        ends_for[absent_rank].append(end)
    for entry in (entry for entry in entries if not entry.call):
        until = name(entry.absent_until)
        if left_s := _share_out(entry, until, ends_for[entry.absent_rank]):
            alone = place(None, until, entry.absent_rank)
            alone.by_rank[None] += left_s
            alone.by_return[until] += left_s

    for (call, frames, absent_rank), end in ends.items():
        # A rank that could see unserved work, and saw none, shows that this was time on the wire.
        if not end.found and record.unserved_s.get(absent_rank) is not None:
            continue
        joined = place(call, frames, absent_rank)
        joined.remote_waits = end.waits
        for rank, wait_s in end.waits.items():
            joined.by_rank[rank] += min(wait_s, sum(end.found.values()) or wait_s)
        for until, found_s in end.found.items():
            joined.by_return[until] += found_s
    return sorted(places.values(), key=lambda each: -each.seconds)
