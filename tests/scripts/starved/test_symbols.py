"""Names for addresses in a small library that is compiled here."""

import os
import re
import time

import pytest

from overlap_tools.starved.record import Address, Entry, Object
from overlap_tools.starved.symbols import Names, plain_name
from support.build import run

BUILD_ID = "abcd" * 10
SOURCE = "void shown(void) {}\nstatic void hidden(void) {}\nvoid (*keep)(void) = hidden;\n"


def named(*stack):
    return Names([Entry(1, 0, "MPI_Wait", stack, 1, (), 0, time.time() + 60)]).of(stack)


@pytest.fixture
def library(tmp_path):
    """Its path, and an address in each of its functions."""
    path = tmp_path / "lib a.so"
    (tmp_path / "a.c").write_text(SOURCE)
    run(["cc", "-g", "-shared", "-fPIC", f"-Wl,--build-id=0x{BUILD_ID}", "a.c", "-o", path],
        cwd=tmp_path)
    symbols = run(["nm", path]).stdout
    return path, [Address(Object(str(path), BUILD_ID, False),
                          int(re.search(rf"(\w+) \w {name}", symbols)[1], 16) + 2)
                  for name in ("shown", "hidden")]


@pytest.mark.parametrize("strip, expected", [
    ("--strip-symbol=none", ["shown (a.c:1)", "hidden (a.c:2)"]),
    ("--strip-debug", ["shown (lib a.so+{:#x})", "hidden (lib a.so+{:#x})"]),
    ("--strip-all", ["shown (lib a.so+{:#x})", "lib a.so+{:#x}"])])
def test_a_file_gives_what_it_has_left(library, strip, expected):
    path, stack = library
    run(["strip", strip, path])
    assert list(named(*stack)) == [form.format(each.offset) for form, each in zip(expected, stack)]


def test_an_inlined_function_in_cpp_has_its_own_name(tmp_path):
    (tmp_path / "a.cpp").write_text(
        'static inline __attribute__((always_inline)) void inner() { asm("nop; mark: nop"); }\n'
        "void outer(int) { inner(); }\n")
    run(["c++", "-g", "-shared", f"-Wl,--build-id=0x{BUILD_ID}", "a.cpp"], cwd=tmp_path)
    mark = re.search(r"(\w+) t mark", run(["nm", tmp_path / "a.out"]).stdout)[1]
    assert named(Address(Object(str(tmp_path / "a.out"), BUILD_ID, True), int(mark, 16) + 1)) == (
        "inner (a.cpp:1)", "outer (a.cpp:2)")


@pytest.mark.parametrize("change, cause", [
    (lambda path, _: path.unlink(), "missing"),
    (lambda path, _: (path.unlink(), os.mkfifo(path)), "missing"),
    (lambda path, _: path.write_text("text"), "cannot read it"),
    (lambda path, _: run(["cc", "-g", "-shared", "-fPIC", "a.c", "-o", path], cwd=path.parent),
     "has changed"),
    (lambda _, patch: patch.setenv("PATH", "/missing"), "binutils")])
def test_no_name_is_better_than_a_wrong_one(library, capsys, monkeypatch, change, cause):
    path, (address, _) = library
    change(path, monkeypatch)
    assert named(address) == (f"lib a.so+{address.offset:#x}",)
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("binding", ["libmpichfort.so.12", "libmpi_mpifh.so.40", "libmpifort.so",
                                     "libmpi_usempif08.so.40", "libmpifort_gnu_123.so.12"])
def test_bindings_and_start_up_are_dropped_but_no_other_library(binding):
    files = [binding, "libmpi_helpers.so", "app", "libc.so.6", "libc.so.6", "app"]
    assert named(*(Address(Object(f"/missing/{name}", "", name == "app"), 1) for name in files)
                 ) == ("libmpi_helpers.so+0x1", "app+0x1")


@pytest.mark.parametrize("symbol, source, name", [
    ("Grid<3>::swap(std::function<void (int)>) const [clone .isra.0]", "", "Grid<3>::swap"),
    ("(anonymous namespace)::Step::operator()(int)", "", "(anonymous namespace)::Step::operator()"),
    ("solve.constprop.0", "", "solve"), ("GOMP_parallel@@GOMP_4.0", "", "GOMP_parallel"),
    ("__grid_MOD_update", "", "grid::update"), ("grid_mp_update_", "", "grid::update"),
    ("ga_get_", "get.F", "ga_get"), ("ga_get_", "get.c", "ga_get_"), ("MAIN__", "a.f90", "MAIN__")])
def test_names_are_as_their_authors_wrote_them(symbol, source, name):
    assert plain_name(symbol, source) == name
