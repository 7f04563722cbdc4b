"""Turns return addresses into functions and source lines, with binutils."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from ..commands import ask
from ..errors import Failure, notice
from ..results.spreadsheet import printable
from .record import Address, Entry, Object

Frames = tuple[str, ...]

_TIMEOUT_S = 120
_BUILD_ID_DIGITS = 46  # The library keeps no more.
_MPI_LIBRARY = re.compile(
    r"libf?mpi(ch)?(_?(abi|fort|f77|f90|cxx|mpifh|usempi\w*))*"
    r"(_(gnu|cray|intel|nvidia|aocc|amd)\w*)?\.so")
_C_LIBRARY = re.compile(r"(libc|libpthread)(-[\d.]+)?\.so")
_FORTRAN_SOURCE = re.compile(r"\.f(or|tn|\d\d)?$", re.IGNORECASE)
# A module's procedure from gfortran, Intel's compilers and LLVM's flang.
_IN_MODULE = re.compile(r"__(\w+?)_MOD_(\w+)|(\w+?)_mp_(\w+)_|_QM([a-z\d_]+)P([a-z\d_]+)")


def _run(*command: str, given: str = "") -> str:
    done = ask(command, _TIMEOUT_S, given=given,
               env=os.environ | {"LC_ALL": "C", "DEBUGINFOD_URLS": ""},
               if_missing=f"{command[0]} is not installed (it is part of binutils)")
    if done.returncode != 0:
        raise Failure(f"{command[0]} cannot read it")
    return done.stdout


def _check_is_same(file: Object, ran_until_s: float) -> None:
    """Names from another build would be wrong, and look right."""
    if not (os.path.isabs(file.path) and os.path.isfile(file.path)):
        raise Failure("it is missing")
    found = re.search(r"Build ID: (\w+)", _run("readelf", "--notes", file.path))
    if ((found[1][:_BUILD_ID_DIGITS] if found else "") != file.build_id
            or not found and os.path.getmtime(file.path) > ran_until_s):
        raise Failure("it has changed since the job ran")


def plain_name(symbol: str, source: str = "") -> str:
    """A demangled symbol as its author wrote it, without parameters or the compiler's additions."""
    name = re.sub(r"( \[clone [^]]*\])+$|@.*|(?<=\w)(\.\w+)+$", "", symbol)
    if parameters_end := re.search(r"\)( const| volatile| &&?)*$", name):
        depth = 0
        for index in range(parameters_end.start(), 0, -1):
            depth += (name[index] == ")") - (name[index] == "(")
            if depth == 0:
                return name[:index]
    if in_module := _IN_MODULE.fullmatch(name):
        return "::".join(filter(None, in_module.groups()))
    if _FORTRAN_SOURCE.search(source) and name != "MAIN__":
        return name.removesuffix("_")
    return name


def _source_lines(path: str, offsets: list[int]) -> dict[int, list[str]]:
    """For the offsets that have debug information; inlined functions come first."""
    # The call itself ends one byte before its return address. Each is asked for twice: in C++ and
    # Fortran, the first answer gives an inlined function its caller's name unless it is external.
    printed = _run("addr2line", "--addresses", "--functions", "--inlines", "--demangle", "-e", path,
                   given="".join(f"{max(offset - 1, 0):#x}\n" * 2 for offset in offsets))
    found = {}
    for offset, block in zip(offsets, re.split(r"(?m)^0x[\da-f]+\n", printed)[2::2]):
        lines = block.splitlines()
        found[offset] = [
            f"{plain_name(function, at[1])} ({PurePath(at[1]).name}:{at[2]})"
            for function, position in zip(lines[::2], lines[1::2])
            if (at := re.fullmatch(r"(.+):([1-9]\d*)( \(discriminator \d+\))?", position))]
    return {offset: frames for offset, frames in found.items() if frames}


def _functions(path: str, offsets: list[int]) -> dict[int, str]:
    """addr2line would name the nearest exported function for one that was stripped, so this goes
    by the symbols' sizes."""
    listing = ("nm", "--defined-only", "--print-size", "--demangle", path)
    symbols = sorted(
        (int(start, 16), int(size, 16), name) for start, size, name in re.findall(
            r"(?m)^([\da-f]+) ([\da-f]+) [TtWwi] (.+)", _run(*listing) or _run(*listing, "-D")))
    found = {}
    for offset in offsets:
        if index := bisect_right(symbols, offset - 1, key=lambda symbol: symbol[0]):
            start, size, name = symbols[index - 1]
            if offset <= start + size:
                found[offset] = plain_name(name)
    return found


def _file_name(address: Address) -> str:
    return PurePath(address.object.path).name


def _own_part(stack: tuple[Address, ...]) -> list[Address]:
    """Without the MPI's language bindings, and what runs before main or a thread's function."""
    def is_in(library: re.Pattern[str], address: Address) -> bool:
        return not address.object.is_program and bool(library.match(_file_name(address)))

    frames = list(stack)
    if len(frames) > 2 and frames[-1].object.is_program and is_in(_C_LIBRARY, frames[-2]):
        frames.pop()  # This is _start.
    while len(frames) > 1 and is_in(_C_LIBRARY, frames[-1]):
        frames.pop()
    while len(frames) > 1 and is_in(_MPI_LIBRARY, frames[0]):
        del frames[0]
    return frames


class Names:
    """Looks up all of a job's addresses at once, and says which files gave no names."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        offsets: dict[Object, set[int]] = defaultdict(set)
        ran_until_s = 0.0
        for entry in entries:
            ran_until_s = max(ran_until_s, entry.last_s)
            for file, offset in (*_own_part(entry.waiting_at), *_own_part(entry.absent_until)):
                offsets[file].add(offset)
        self._frames: dict[Address, list[str]] = {}
        for file, wanted in offsets.items():
            self._look_up(file, sorted(wanted), ran_until_s)

    def _look_up(self, file: Object, offsets: list[int], ran_until_s: float) -> None:
        lines: dict[int, list[str]] = {}
        functions: dict[int, str] = {}
        try:
            _check_is_same(file, ran_until_s)
            lines = _source_lines(file.path, offsets)
            if rest := [offset for offset in offsets if offset not in lines]:
                functions = _functions(file.path, rest)
            if file.is_program and not lines:
                notice(f"{printable(file.path)} has no source lines; build it with -g, and do not "
                       "strip it")
        except Failure as reason:
            notice(f"no names from {printable(file.path)}: {reason}")
        for offset in offsets:
            address = Address(file, offset)
            raw = f"{_file_name(address)}+{offset:#x}"
            self._frames[address] = lines.get(offset) or [
                f"{functions[offset]} ({raw})" if offset in functions else raw]

    def of(self, stack: tuple[Address, ...]) -> Frames:
        return tuple(printable(frame) for address in _own_part(stack)
                     for frame in self._frames[address])
