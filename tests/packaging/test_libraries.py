"""What the libraries show to a linker, and to a Fortran compiler."""

import re

import pytest

from support.build import run

HEADERS = {"progress": "progress/progress.h", "ndelay": "delay/delay.h"}


def declarations(build, library):
    text = (build.root / "include" / HEADERS[library]).read_text()
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def functions(build, library):
    return set(re.findall(rf"\b({library}\w*)\(.*\);", declarations(build, library)))


def exports(build, library):
    listing = run(["nm", "--dynamic", "--defined-only", build.root / f"lib/lib{library}.so"]).stdout
    return {line.split()[-1] for line in listing.splitlines()}


@pytest.mark.parametrize("library", ["progress", "progress_preload", "ndelay"])
def test_soname(installed, library):
    assert f"soname: [lib{library}.so.0]" in run(
        ["readelf", "-d", installed.root / f"lib/lib{library}.so"]).stdout
    assert (installed.root / f"lib/lib{library}.so.0").exists()


@pytest.mark.parametrize("library, others", [
    ("progress", {"__gmon_start__", "progress_private_port"}),
    ("ndelay", set())])
def test_a_library_exports_its_header_and_nothing_else(installed, library, others):
    assert exports(installed, library) == functions(installed, library) | others


@pytest.mark.parametrize("library", HEADERS)
def test_a_fortran_module_matches_its_header(installed, library):
    header = declarations(installed, library)
    module = (installed.root / "include" / HEADERS[library]).with_suffix(".f90").read_text()
    assert set(re.findall(rf"(?:function|subroutine) ({library}\w*)", module)) == functions(
        installed, library)
    constant = r"([A-Z_]+) = (\d+)"
    assert re.findall(constant, module) == re.findall(constant, header)
    assert re.findall(r"integer\(c_(\w+)\) :: (\w+) = 0", module) == re.findall(
        r"^  u?(size_t|int|int64_t) (\w+);", header, re.MULTILINE)


def test_no_library_has_origin_in_its_run_path(installed):
    """valgrind finds an error in the loader's reading of it, and then fails a clean program."""
    libraries = list((installed.root / "lib").rglob("lib*.so"))
    assert len(libraries) >= 3 and "$ORIGIN" not in run(["readelf", "-d", *libraries]).stdout
