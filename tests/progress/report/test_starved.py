"""From a real launch to the names that overlap where prints."""

import json
import re
from pathlib import Path

import pytest

from support.build import run
from support.tools import overlap

HERE = Path(__file__).parent
SOURCE = HERE / "two_places.c"


def line_of(comment):
    lines = SOURCE.read_text().splitlines()
    return next(f"(two_places.c:{number})" for number, line in enumerate(lines, 1)
                if line.endswith(f"// {comment}"))


def places(path):
    return json.loads(overlap("where", path, "--format", "json").stdout)


def within(function, found):
    """On a busy machine, other calls starve a little too."""
    return next(place for place in found
                if any(frame.startswith(f"{function} (") for frame in place["waiting_at"]))


@pytest.fixture
def observe(preloaded, tmp_path):
    def launch(*compiler, link=False):
        if not link and preloaded.build.family == "openmpi" and not preloaded.needy:
            pytest.skip("this MPI needs no target on one node")
        run([*compiler, "-o", "app"], cwd=tmp_path)
        (tmp_path / "logs").mkdir()
        preloaded(tmp_path / "app", link=link, cwd=tmp_path, env={
            **preloaded.needy, "PROGRESS_MODE": "observe", "PROGRESS_REPORT": "report.json",
            "PROGRESS_LOG": "logs"})
        return places(tmp_path / "report.json")
    return launch


@pytest.mark.parametrize("link", [False, "hosts"])
def test_both_places_have_their_lines_in_report_and_log(build, observe, tmp_path, link):
    found = observe(build.info["mpicc"], "-g", SOURCE, link=link)
    logs = list((tmp_path / "logs").iterdir())
    assert len(logs) == (2 if link else 1)
    fetch_blocks = build.family == "openmpi" and build.mpi_version >= (5, 0)
    waits_in = "MPI_Fetch_and_op" if fetch_blocks else "MPI_Win_flush"
    for source in (found, places(logs[0]), places(tmp_path / "logs")):
        for function, absent_rank in (("gather", 0), ("scatter", 1)):
            place = within(function, source)
            assert (place["call"], place["absent_rank"]) == (waits_in, absent_rank)
            assert place["waiting_at"][0] == f"fetch {line_of(waits_in)}"
            assert [frame.split()[0] for frame in place["waiting_at"]] == [
                "fetch", function, "main"]
            assert place["absent_until"][0] == f"{function} {line_of(f'{function} returns')}"
        assert "MPI_Barrier" not in [place["call"] for place in source]
    [job] = json.loads(overlap("survey", tmp_path / "logs", "--format", "json").stdout)
    assert (job["program"], job["nodes"], job["completed"]) == ("app", len(logs), "yes")
    assert job["unserved_core_h"] * 3600 > job["unserved_s"] > 0


def test_cpp_without_debug_information_has_functions(build, observe):
    found = observe(build.info["mpicc"], "-x", "c++", "-fno-exceptions", "-DOMPI_SKIP_MPICXX",
                    "-DMPICH_SKIP_MPICXX", SOURCE)
    assert re.fullmatch(r"gather \(app\+0x\w+\) main \(app\+0x\w+\)",
                        " ".join(within("gather", found)["waiting_at"]))


def test_fortran_begins_at_the_programs_own_call(build, observe):
    if not build.info["mpifort"]:
        pytest.skip("this MPI has no Fortran compiler")
    place = observe(build.info["mpifort"], "-g", HERE / "one_place.f90")[0]
    assert re.fullmatch(r"(grid::)?update \(one_place.f90:\d+\)", place["waiting_at"][0])
    assert place["absent_rank"] == 1 and place["absent_until"][0].endswith("(one_place.f90:32)")
