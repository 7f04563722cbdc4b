"""Joining and adding up, on made-up entries. A frame is an offset in a file that is missing."""

import pytest

from overlap_tools.starved.findings import Findings
from overlap_tools.starved.record import Address, Entry, Object, Record

APP = Object("/missing/app", "", True)


def stack(offset):
    return (Address(APP, offset),) if offset else ()


def wait(seconds, at=1, until=None, rank=1, absent=0, span=(0, 10)):
    return Entry(seconds, rank, "MPI_Win_flush", stack(at), absent, stack(until), *span)


def away(seconds, until=9, absent=0, span=(0, 10)):
    return Entry(seconds, None, None, (), absent, stack(until), *span)


def findings(*entries, unserved={0: 1, 1: 1}):
    return Findings(Record("observe", 10, unserved, list(entries)))


def listed(*entries, **options):
    """Seconds, absent rank, and the two offsets."""
    return [(place["seconds"], place["absent_rank"],
             *(int(place[key][0].removeprefix("app+"), 16) if place[key] else None
               for key in ("waiting_at", "absent_until")))
            for place in findings(*entries, **options).as_json()]


@pytest.mark.parametrize("entries, expected", [
    pytest.param([wait(2, until=8), wait(1.5, until=9), wait(1, until=9)], [(4.5, 0, 1, 9)],
                 id="one place shows the return that has most of the time"),
    pytest.param([wait(1, until=9), wait(2, at=2, until=9), wait(0.01, at=3, until=9)],
                 [(2, 0, 2, 9), (1, 0, 1, 9)], id="longest first, without crumbs"),
    pytest.param([wait(3), away(2)], [(2, 0, 1, 9)], id="time on the wire does not count"),
    pytest.param([wait(2), away(2), away(0.1, until=8)], [(2, 0, 1, 9)],
                 id="the ends may differ a little"),
    pytest.param([wait(0.5), away(4)], [(3.5, 0, None, 9), (0.5, 0, 1, 9)],
                 id="a short wait does not explain a long absence"),
    pytest.param([wait(3)], [], id="a wait for a rank that saw nothing"),
    pytest.param([wait(2, absent=1, rank=0), away(2)], [(2, 0, None, 9)], id="another rank"),
    pytest.param([wait(2, span=(0, 5.01)), away(2, span=(5, 10))], [(2, 0, None, 9)],
                 id="another time"),
    pytest.param([wait(4.1), wait(2.1, at=2), away(2, until=8), away(4)],
                 [(4, 0, 1, 9), (2, 0, 2, 8)], id="two places in one loop"),
    pytest.param([wait(4), wait(2, at=2), away(6)], [(4, 0, 1, 9), (2, 0, 2, 9)],
                 id="one return ends two waits"),
    pytest.param([away(2), *(wait(2, rank=rank) for rank in range(1, 64))], [(2, 0, 1, 9)],
                 id="many ranks at once"),
    pytest.param([away(6.3), *(wait(0.1, rank=rank) for rank in range(1, 64))], [(0.1, 0, 1, 9)],
                 id="many ranks in turn"),
    pytest.param([wait(2, until=9, rank=2), wait(3), away(3)], [(3, 0, 1, 9)],
                 id="from this node and another")])
def test_places(entries, expected):
    assert listed(*entries) == expected


@pytest.mark.parametrize("unserved", [{0: None, 1: 0}, {1: 0}], ids=["not seen", "no log"])
def test_a_wait_alone_is_listed_where_the_other_end_is_not_known(unserved):
    assert listed(wait(3), unserved=unserved) == [(3, 0, 1, None)]
    assert "may be time on the wire" in findings(wait(3), unserved=unserved).places(1)[0]


def test_64_ranks_at_one_call_are_one_paragraph_that_names_them_all():
    entries = [wait(3 if absent == 40 else 0.1, until=9, rank=rank, absent=absent)
               for rank in range(64) for absent in ((rank + 1) % 64, 40) if absent != rank]
    found = findings(*entries, unserved={rank: 3 if rank == 40 else 0.5 for rank in range(64)})
    [text] = found.places(3)
    assert text.startswith("1. Ranks 0-63 waited up to 6.00 s") and len(text.splitlines()) == 5
    assert "6.00 s for rank 40" in text and len(found.as_json()) == 64
    assert found.absent_ranks() == [
        "Unserved in all: 3.00 s for rank 40, 0.500 s for rank 0, 0.500 s for rank 1, "
        "up to 0.500 s for each of ranks 2-39,41-63."]


def test_ranks_that_matter_are_named_though_their_places_are_left_out():
    found = findings(*(wait(5 - rank, at=rank + 1, until=9, absent=rank, rank=5)
                       for rank in range(4)), unserved={0: 5, 1: 4, 2: 3, 3: 2, 4: 0.2, 5: None})
    assert found.places(3)[3:] == ["Left out: 1 shorter place."]
    named, unseen = found.absent_ranks()
    assert named.endswith("2.00 s for rank 3.") and unseen.endswith("could not be seen on rank 5.")
