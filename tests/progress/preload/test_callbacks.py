"""A program's own functions run on its own threads, and may end in any way."""

import ctypes.util

import pytest

OFTEN = {"PROGRESS_INTERVAL_US": 100}


@pytest.mark.parametrize("case, level", [
    *((case, "serialized") for case in ("destructor", "part", "op", "jump", "jump_from_wait",
                                        "throw")),
    ("destructor", "multiple"), ("slow_handler", "multiple")])
def test_progress_goes_on_after(preloaded, case, level):
    done = preloaded("callbacks", case, level, env=OFTEN, timeout=30)
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_a_pause_that_lasts_says_so(preloaded):
    done = preloaded("callbacks", "lasting", "serialized")
    assert done.stdout == "done\n"
    assert done.stderr.count("is staying out of MPI while MPI still uses a freed") == 1


@pytest.mark.parametrize("case", ["self", "info"])
def test_what_only_mpich_allows(preloaded, case):
    if preloaded.build.family != "mpich":
        pytest.skip("the program counts on MPICH")
    done = preloaded("callbacks", case, "serialized", env=OFTEN, timeout=30)
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_a_handler_may_throw_with_another_unwinder(preloaded):
    unwinder = ctypes.util.find_library("unwind")
    if not unwinder:
        pytest.skip("libunwind is not installed")
    done = preloaded("callbacks", "throw", "serialized", env={"LD_PRELOAD": unwinder})
    assert (done.stdout, done.stderr) == ("done\n", "")
